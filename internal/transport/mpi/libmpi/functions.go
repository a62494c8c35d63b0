//go:build cgo && linux

package libmpi

// Function names a function of MPI.
type Function uint8

func (f Function) String() string { return "MPI_" + functionNames[f] }

// The functions.
const (
	Abort Function = iota
	Allgather
	Allreduce
	Alltoall
	Barrier
	Bcast
	Cancel
	CommCreateKeyval
	CommDup
	CommFree
	CommGetAttr
	CommGroup
	CommIdup
	CommRank
	CommSetAttr
	CommSetErrhandler
	CommSize
	CommSplit
	CommTestInter
	ErrorClass
	ErrorString
	Finalize
	Finalized
	Get
	GetCount
	GetElementsX
	GroupFree
	GroupIncl
	GroupTranslateRanks
	Iallreduce
	Ibarrier
	Improbe
	Imrecv
	InitThread
	Initialized
	Iprobe
	Irecv
	Isend
	Issend
	OpCreate
	OpFree
	PackSize
	Put
	QueryThread
	RecvInit
	Reduce
	Send
	Test
	TestCancelled
	TypeCommit
	TypeContiguous
	TypeCreateStruct
	TypeFree
	TypeGetContents
	TypeGetEnvelope
	TypeGetExtentX
	TypeGetTrueExtentX
	TypeSizeX
	WinCreate
	WinFence
	WinFree
	WinSetErrhandler
	FileGetErrhandler
	TypeGetContentsC
	TypeGetEnvelopeC
	functions

	firstOptional = FileGetErrhandler // a library may lack those from here on
)

var functionNames = [functions]string{
	Abort:               "Abort",
	Allgather:           "Allgather",
	Allreduce:           "Allreduce",
	Alltoall:            "Alltoall",
	Barrier:             "Barrier",
	Bcast:               "Bcast",
	Cancel:              "Cancel",
	CommCreateKeyval:    "Comm_create_keyval",
	CommDup:             "Comm_dup",
	CommFree:            "Comm_free",
	CommGetAttr:         "Comm_get_attr",
	CommGroup:           "Comm_group",
	CommIdup:            "Comm_idup",
	CommRank:            "Comm_rank",
	CommSetAttr:         "Comm_set_attr",
	CommSetErrhandler:   "Comm_set_errhandler",
	CommSize:            "Comm_size",
	CommSplit:           "Comm_split",
	CommTestInter:       "Comm_test_inter",
	ErrorClass:          "Error_class",
	ErrorString:         "Error_string",
	Finalize:            "Finalize",
	Finalized:           "Finalized",
	Get:                 "Get",
	GetCount:            "Get_count",
	GetElementsX:        "Get_elements_x",
	GroupFree:           "Group_free",
	GroupIncl:           "Group_incl",
	GroupTranslateRanks: "Group_translate_ranks",
	Iallreduce:          "Iallreduce",
	Ibarrier:            "Ibarrier",
	Improbe:             "Improbe",
	Imrecv:              "Imrecv",
	InitThread:          "Init_thread",
	Initialized:         "Initialized",
	Iprobe:              "Iprobe",
	Irecv:               "Irecv",
	Isend:               "Isend",
	Issend:              "Issend",
	OpCreate:            "Op_create",
	OpFree:              "Op_free",
	PackSize:            "Pack_size",
	Put:                 "Put",
	QueryThread:         "Query_thread",
	RecvInit:            "Recv_init",
	Reduce:              "Reduce",
	Send:                "Send",
	Test:                "Test",
	TestCancelled:       "Test_cancelled",
	TypeCommit:          "Type_commit",
	TypeContiguous:      "Type_contiguous",
	TypeCreateStruct:    "Type_create_struct",
	TypeFree:            "Type_free",
	TypeGetContents:     "Type_get_contents",
	TypeGetEnvelope:     "Type_get_envelope",
	TypeGetExtentX:      "Type_get_extent_x",
	TypeGetTrueExtentX:  "Type_get_true_extent_x",
	TypeSizeX:           "Type_size_x",
	WinCreate:           "Win_create",
	WinFence:            "Win_fence",
	WinFree:             "Win_free",
	WinSetErrhandler:    "Win_set_errhandler",
	FileGetErrhandler:   "File_get_errhandler",
	TypeGetContentsC:    "Type_get_contents_c",
	TypeGetEnvelopeC:    "Type_get_envelope_c",
}
