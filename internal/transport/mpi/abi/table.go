package abi

// The predefined handles.
const (
	CommNull Handle = iota
	CommWorld
	CommSelf
	InfoNull
	RequestNull
	MessageNull
	ErrorsReturn
	ErrorsAreFatal
	Sum
	Prod
	Min
	Max
	BitAnd
	BitOr
	BitXor
	LogicalAnd
	LogicalOr
	LogicalXor
	NoOp
	Byte
	Char
	Int
	Long
	LongLong
	Unsigned
	UnsignedLong
	Integer
	Logical
	Character
	Int32
	Int64
	Uint32
	Uint64
	Float
	Double
	Real
	Real4
	Real8
	DoublePrecision
	FloatComplex
	DoubleComplex
	CxxFloatComplex
	CxxDoubleComplex
	FortranComplex
	FortranDoubleComplex
	Complex8
	Complex16
	Handles // their number

	// FirstDatatype and all after it are datatypes.
	FirstDatatype = Byte
)

var handles = [Handles]struct {
	name, openMPI   string
	mpich, standard uintptr
}{
	CommNull:             {"COMM_NULL", "mpi_comm_null", 0x04000000, 0x100},
	CommWorld:            {"COMM_WORLD", "mpi_comm_world", 0x44000000, 0x101},
	CommSelf:             {"COMM_SELF", "mpi_comm_self", 0x44000001, 0x102},
	InfoNull:             {"INFO_NULL", "mpi_info_null", 0x1c000000, 0x130},
	RequestNull:          {"REQUEST_NULL", "request_null", 0x2c000000, 0x180},
	MessageNull:          {"MESSAGE_NULL", "message_null", 0x2c000000, 0x128},
	ErrorsAreFatal:       {"ERRORS_ARE_FATAL", "mpi_errors_are_fatal", 0x54000000, 0x141},
	ErrorsReturn:         {"ERRORS_RETURN", "mpi_errors_return", 0x54000001, 0x143},
	Sum:                  {"SUM", "mpi_op_sum", 0x58000003, 0x21},
	Prod:                 {"PROD", "mpi_op_prod", 0x58000004, 0x24},
	Min:                  {"MIN", "mpi_op_min", 0x58000002, 0x22},
	Max:                  {"MAX", "mpi_op_max", 0x58000001, 0x23},
	BitAnd:               {"BAND", "mpi_op_band", 0x58000006, 0x28},
	BitOr:                {"BOR", "mpi_op_bor", 0x58000008, 0x29},
	BitXor:               {"BXOR", "mpi_op_bxor", 0x5800000a, 0x2a},
	LogicalAnd:           {"LAND", "mpi_op_land", 0x58000005, 0x30},
	LogicalOr:            {"LOR", "mpi_op_lor", 0x58000007, 0x31},
	LogicalXor:           {"LXOR", "mpi_op_lxor", 0x58000009, 0x32},
	NoOp:                 {"NO_OP", "mpi_op_no_op", 0x5800000e, 0x3d},
	Byte:                 {"BYTE", "mpi_byte", 0x4c00010d, 0x247},
	Char:                 {"CHAR", "mpi_char", 0x4c000101, 0x243},
	Int:                  {"INT", "mpi_int", 0x4c000405, 0x209},
	Long:                 {"LONG", "mpi_long", 0x4c000807, 0x20a},
	LongLong:             {"LONG_LONG", "mpi_long_long_int", 0x4c000809, 0x20b},
	Unsigned:             {"UNSIGNED", "mpi_unsigned", 0x4c000406, 0x20d},
	UnsignedLong:         {"UNSIGNED_LONG", "mpi_unsigned_long", 0x4c000808, 0x20e},
	Integer:              {"INTEGER", "mpi_integer", 0x4c00041b, 0x219},
	Logical:              {"LOGICAL", "mpi_logical", 0x4c00041d, 0x218},
	Character:            {"CHARACTER", "mpi_character", 0x4c00011a, 0x21e},
	Int32:                {"INT32_T", "mpi_int32_t", 0x4c000439, 0x250},
	Int64:                {"INT64_T", "mpi_int64_t", 0x4c00083a, 0x258},
	Uint32:               {"UINT32_T", "mpi_uint32_t", 0x4c00043d, 0x251},
	Uint64:               {"UINT64_T", "mpi_uint64_t", 0x4c00083e, 0x259},
	Float:                {"FLOAT", "mpi_float", 0x4c00040a, 0x210},
	Double:               {"DOUBLE", "mpi_double", 0x4c00080b, 0x214},
	Real:                 {"REAL", "mpi_real", 0x4c00041c, 0x21a},
	Real4:                {"REAL4", "mpi_real4", 0x4c000427, 0x2d2},
	Real8:                {"REAL8", "mpi_real8", 0x4c000829, 0x2da},
	DoublePrecision:      {"DOUBLE_PRECISION", "mpi_dblprec", 0x4c00081f, 0x21c},
	FloatComplex:         {"C_FLOAT_COMPLEX", "mpi_c_float_complex", 0x4c000840, 0x212},
	DoubleComplex:        {"C_DOUBLE_COMPLEX", "mpi_c_double_complex", 0x4c001041, 0x216},
	CxxFloatComplex:      {"CXX_FLOAT_COMPLEX", "mpi_cxx_cplex", 0x4c000834, 0x213},
	CxxDoubleComplex:     {"CXX_DOUBLE_COMPLEX", "mpi_cxx_dblcplex", 0x4c001035, 0x217},
	FortranComplex:       {"COMPLEX", "mpi_cplex", 0x4c00081e, 0x21b},
	FortranDoubleComplex: {"DOUBLE_COMPLEX", "mpi_dblcplex", 0x4c001022, 0x21d},
	Complex8:             {"COMPLEX8", "mpi_complex8", 0x4c000828, 0x2db},
	Complex16:            {"COMPLEX16", "mpi_complex16", 0x4c00102a, 0x2e3},
}

// The constants. A status is an array of C ints, which StatusSource, StatusTag and StatusError index.
const (
	AnySource Constant = iota
	AnyTag
	ProcNull
	Undefined
	InPlace
	ThreadMultiple
	TagUB
	ErrTruncate
	ErrInStatus
	ErrPending
	CombinerNamed
	CombinerDup
	CombinerContiguous
	CombinerVector
	CombinerHvector
	CombinerIndexed
	CombinerHindexed
	CombinerIndexedBlock
	CombinerHindexedBlock
	CombinerStruct
	CombinerSubarray
	CombinerResized
	OrderC
	Cart
	Graph
	DistGraph
	StatusSource
	StatusTag
	StatusError
	StatusInts
	StatusIgnore
	Constants // their number
)

var constants = [Constants]struct {
	expression string
	values     [3]int // by ABI
}{
	AnySource:             {"MPI_ANY_SOURCE", [3]int{-1, -2, -1}},
	AnyTag:                {"MPI_ANY_TAG", [3]int{-1, -1, -2}},
	ProcNull:              {"MPI_PROC_NULL", [3]int{-2, -1, -3}},
	Undefined:             {"MPI_UNDEFINED", [3]int{-32766, -32766, -32766}},
	InPlace:               {"MPI_IN_PLACE", [3]int{1, -1, 1}},
	ThreadMultiple:        {"MPI_THREAD_MULTIPLE", [3]int{3, 3, 4096}},
	TagUB:                 {"MPI_TAG_UB", [3]int{0, 0x64400001, 501}},
	ErrTruncate:           {"MPI_ERR_TRUNCATE", [3]int{15, 14, 15}},
	ErrInStatus:           {"MPI_ERR_IN_STATUS", [3]int{18, 17, 19}},
	ErrPending:            {"MPI_ERR_PENDING", [3]int{19, 18, 18}},
	CombinerNamed:         {"MPI_COMBINER_NAMED", [3]int{0, 1, 101}},
	CombinerDup:           {"MPI_COMBINER_DUP", [3]int{1, 2, 102}},
	CombinerContiguous:    {"MPI_COMBINER_CONTIGUOUS", [3]int{2, 3, 103}},
	CombinerVector:        {"MPI_COMBINER_VECTOR", [3]int{3, 4, 104}},
	CombinerHvector:       {"MPI_COMBINER_HVECTOR", [3]int{5, 6, 105}},
	CombinerIndexed:       {"MPI_COMBINER_INDEXED", [3]int{6, 7, 106}},
	CombinerHindexed:      {"MPI_COMBINER_HINDEXED", [3]int{8, 9, 107}},
	CombinerIndexedBlock:  {"MPI_COMBINER_INDEXED_BLOCK", [3]int{9, 10, 108}},
	CombinerHindexedBlock: {"MPI_COMBINER_HINDEXED_BLOCK", [3]int{18, 19, 109}},
	CombinerStruct:        {"MPI_COMBINER_STRUCT", [3]int{11, 12, 110}},
	CombinerSubarray:      {"MPI_COMBINER_SUBARRAY", [3]int{12, 13, 111}},
	CombinerResized:       {"MPI_COMBINER_RESIZED", [3]int{17, 18, 116}},
	OrderC:                {"MPI_ORDER_C", [3]int{0, 56, 12}},
	Cart:                  {"MPI_CART", [3]int{1, 2, 211}},
	Graph:                 {"MPI_GRAPH", [3]int{2, 1, 212}},
	DistGraph:             {"MPI_DIST_GRAPH", [3]int{3, 3, 213}},
	StatusSource:          {"offsetof(MPI_Status, MPI_SOURCE) / sizeof(int)", [3]int{0, 2, 0}},
	StatusTag:             {"offsetof(MPI_Status, MPI_TAG) / sizeof(int)", [3]int{1, 3, 1}},
	StatusError:           {"offsetof(MPI_Status, MPI_ERROR) / sizeof(int)", [3]int{2, 4, 2}},
	StatusInts:            {"sizeof(MPI_Status) / sizeof(int)", [3]int{6, 5, 8}},
	StatusIgnore:          {"MPI_STATUS_IGNORE", [3]int{0, 1, 0}},
}
