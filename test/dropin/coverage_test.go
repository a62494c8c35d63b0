//go:build linux

package dropin

import (
	"debug/elf"
	"regexp"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// harmless names, by the reason, the functions that look as if they might hand a program a message.
var harmless = map[string]string{
	"it works on a handle or a status alone": `MPI_(Status_\w+|(Request|Message)_(c2f|f2c|toint|fromint)|Get_count|Get_elements(_x)?|Test_cancelled|Topo_test)`,
	"it is collective, and so matches no send": `MPI_(Ibarrier|Iscan|Iexscan|Ialltoallw|Ineighbor_\w+|Comm_idup(_with_info)?)|` +
		`MPIX?_(Barrier|Scan|Exscan|Alltoallw|Neighbor_\w+)_init`,
	"it works on files":                          `MPI_File_\w+`,
	"it is one-sided":                            `MPI_(Rput|Rget|Raccumulate|Rget_accumulate|Win_wait|Win_test)`,
	"partitioned calls match only each other":    `MPI_(Psend_init|Precv_init|Pready\w*|Parrived)`,
	"its request is the program's own":           `MPIX?_Grequest_\w+`,
	"it waits for buffered sends":                `MPI_(Buffer_iflush|(Comm|Session)_iflush_buffer)`,
	"nothing is compressed on its communicators": `MPIX_(Stream_i?(send|recv)|\w+_enqueue|Threadcomm_(start|finish|free))`,
	"it makes progress, and completes nothing":   `MPIX_(Async_\w+|Stream_progress|St(art|op)_progress_thread)`,
	"it moves no message": `MPIX_(Comm_(ack_failed|i?agree|failure_\w+|get_\w+|is_revoked|revoke|shrink|test_threadcomm)|` +
		`\w+_create_errhandler_x|Op_create_x|Delete_error_\w+|Info_set_hex|(GPU_q|Q)uery_\w*support|Stream_(create|free)|Type_iov(_len)?)`,
}

var (
	declaration = regexp.MustCompile(`\b(?:int|MPI_\w+)\s+\*?(MPIX?_\w+)\s*\(([^;{]*);`)
	// Every extension is suspect, and so is any function with these in its name or its parameters.
	suspectName       = regexp.MustCompile(`^MPIX_|(?i:recv|probe|wait|_test(all|any|some)?$)`)
	suspectParameters = regexp.MustCompile(`\bMPI_(Status|F08_status|Request|Message)\b`)
)

func isHarmless(name string) bool {
	for _, pattern := range harmless {
		if regexp.MustCompile(`^(` + pattern + `)(_c)?$`).MatchString(name) {
			return true
		}
	}
	return false
}

func definedByTheShim(t *testing.T) map[string]bool {
	t.Helper()
	library, err := elf.Open(installed(t, "lib/libskein.so"))
	if err != nil {
		t.Fatal(err)
	}
	defer library.Close()
	symbols, err := library.DynamicSymbols()
	if err != nil {
		t.Fatal(err)
	}
	defined := map[string]bool{}
	for _, s := range symbols {
		defined[s.Name] = s.Section != elf.SHN_UNDEF
	}
	return defined
}

func TestEveryFunctionThatReceivesIsCovered(t *testing.T) {
	defined := definedByTheShim(t)
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		dir := t.TempDir()
		writeFile(t, dir, "all.c", "#include <mpi.h>\n#ifdef OPEN_MPI\n#include <mpi-ext.h>\n#endif\n")
		job := testenv.Job{Dir: dir, Env: []string{"OMPI_CC=gcc", "MPICH_CC=gcc"}}
		header, covered := testenv.Run(t, job, m.Tool(t, "mpicc"), "-E", "-P", "all.c").OK(t).Stdout, 0
		for _, d := range declaration.FindAllStringSubmatch(header, -1) {
			switch name := d[1]; {
			case strings.HasSuffix(name, "_function") || !suspectName.MatchString(name) && !suspectParameters.MatchString(d[2]):
			case defined[name] && defined["P"+name]:
				covered++
			case !isHarmless(name):
				t.Errorf("%s is neither covered nor named as harmless", name)
			}
		}
		if covered < 50 {
			t.Errorf("only %d functions of the header are covered", covered)
		}
	})
}
