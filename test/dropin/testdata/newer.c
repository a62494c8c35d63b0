// A library that makes MPI say that it follows a standard after 5.0.
int PMPI_Get_version(int *version, int *subversion) { return *version = 5, *subversion = 1, 0; }
