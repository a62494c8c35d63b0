// NCCL. A message is a file in DIRECTORY, which serves threads and processes
// alike. As in NCCL, a send holds its stream until it has been received, a
// communicator's batches run in order, the first transfer in each direction blocks
// its caller, and freeing a communicator waits for all the device's streams.
#include "standin.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RANKS = 64, TRANSFERS = 128, PATH = 1024 };

struct ncclComm {
	CUcontext context;
	ncclUniqueId id;
	int rank, size;
	long sent[RANKS], received[RANKS];
	int handshakes[RANKS];
	atomic_int failure, aborted, launched, finished;
	struct batch *unqueued; // under NCCL_COMM_BLOCKING=0, until the second poll
	int polls;
};

struct transfer { int sending, peer; long number; void *data; size_t bytes; };

struct batch {
	ncclComm_t comm;
	CUstream stream;
	int count, number;
	struct transfer transfers[TRANSFERS];
};

static __thread struct batch group;
static __thread int depth;

static char *path_of(char *path, ncclComm_t c, const struct transfer *t, const char *suffix) {
	int from = t->sending ? c->rank : t->peer, to = t->sending ? t->peer : c->rank;
	snprintf(path, PATH, "%s/%s-%d-%d-%ld%s", DIRECTORY, c->id.internal, from, to, t->number, suffix);
	return path;
}

static void post(ncclComm_t c, const struct transfer *t) {
	char draft[PATH], path[PATH];
	int file = open(path_of(draft, c, t, ".draft"), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (write(file, t->data, t->bytes) != (ssize_t)t->bytes) c->failure = ncclSystemError;
	close(file);
	rename(draft, path_of(path, c, t, ""));
}

// Unequal lengths are reported, and then hang until the communicator is aborted.
static int take(ncclComm_t c, const struct transfer *t) {
	char path[PATH];
	struct stat status;
	int file = open(path_of(path, c, t, ""), O_RDONLY | O_CLOEXEC);
	if (file < 0) return 0;
	int whole = !fstat(file, &status) && status.st_size == (off_t)t->bytes && read(file, t->data, t->bytes) == status.st_size;
	close(file);
	if (whole) unlink(path);
	else c->failure = ncclInvalidUsage;
	return whole;
}

static CUresult run_batch(void *argument) {
	struct batch *b = argument;
	ncclComm_t c = b->comm;
	struct transfer *t, *end = b->transfers + b->count;
	char path[PATH];
	while (c->finished < b->number && !c->aborted) nap();
	for (t = b->transfers; t < end; t++)
		if (t->sending) post(c, t);
	for (t = b->transfers; t < end; t++)
		while (!t->sending && !c->aborted && !take(c, t)) nap();
	for (t = b->transfers; t < end; t++)
		while (t->sending && !c->aborted && !access(path_of(path, c, t, ""), F_OK)) nap();
	c->finished++;
	return CUDA_SUCCESS;
}

static int is_first(const struct batch *b, int sending, int peer) {
	for (int i = 0; i < b->count; i++)
		if (b->transfers[i].sending == sending && b->transfers[i].peer == peer && !b->transfers[i].number) return 1;
	return 0;
}

// A handshake is a message that says how many directions it connects. Its
// number is negative, and is made from the distance between the ranks. If that
// is half the group, the count of earlier handshakes goes into it too.
static struct transfer handshake(ncclComm_t c, int sending, int peer, int distance, void *data, int directions) {
	return (struct transfer){sending, peer, -distance - RANKS * c->handshakes[distance], data, directions};
}

// NCCL goes through the distances in turn, and at each waits for the peers ahead and behind.
static ncclResult_t connect_peers(const struct batch *b) {
	ncclComm_t c = b->comm;
	for (int distance = 1; distance < c->size; distance++) {
		const int peers[2] = {(c->rank + distance) % c->size, (c->rank - distance + c->size) % c->size};
		int directions[2] = {is_first(b, 1, peers[0]), is_first(b, 0, peers[1])};
		if (peers[0] == peers[1]) directions[0] += directions[1], directions[1] = 0;
		char data[2] = {0};
		for (int sending = 1; sending >= 0; sending--)
			for (int side = 0; side < 2; side++) {
				const struct transfer t = handshake(c, sending, peers[side], distance, data, directions[side]);
				if (t.bytes && sending) post(c, &t);
				while (t.bytes && !sending && !take(c, &t))
					if (nap(), c->failure) return ncclInternalError;
			}
		c->handshakes[distance] += peers[0] == peers[1] && directions[0];
	}
	return ncclSuccess;
}

static ncclResult_t launch(struct batch *b) {
	ncclComm_t c = b->comm;
	if (connect_peers(b)) return free(b), ncclInternalError;
	b->number = c->launched++;
	if (!enqueue(b->stream, run_batch, b)) return ncclSuccess;
	c->launched--;
	return ncclUnhandledCudaError;
}

static ncclResult_t flush(void) {
	if (depth || !group.count) return ncclSuccess;
	struct batch *b = memcpy(malloc(sizeof *b), &group, sizeof *b);
	group.count = 0;
	const char *blocking = getenv("NCCL_COMM_BLOCKING");
	if (!blocking || strcmp(blocking, "0")) return launch(b);
	b->comm->unqueued = b;
	b->comm->polls = 0;
	return ncclInProgress;
}

static ncclResult_t queue(int sending, const void *buffer, size_t count, ncclDataType_t type, int peer, ncclComm_t c, CUstream stream) {
	void *data = backing((CUdeviceptr)buffer, count);
	if (!data || type != ncclUint8 || peer < 0 || peer >= c->size || c->context != current()) return ncclInvalidArgument;
	if (group.count == TRANSFERS || (group.count && (group.comm != c || group.stream != stream))) return ncclInvalidUsage;
	group.comm = c;
	group.stream = stream;
	group.transfers[group.count++] = (struct transfer){sending, peer, (sending ? c->sent : c->received)[peer]++, data, count};
	return flush();
}

ncclResult_t ncclSend(const void *buffer, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, cudaStream_t stream) {
	ENTER();
	return queue(1, buffer, count, type, peer, comm, stream);
}

ncclResult_t ncclRecv(void *buffer, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, cudaStream_t stream) {
	ENTER();
	return queue(0, buffer, count, type, peer, comm, stream);
}

ncclResult_t ncclGroupStart(void) {
	ENTER();
	depth++;
	return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void) {
	if (!depth) return ncclInvalidUsage;
	depth--;
	int ordered = enter(__func__);
	if (ordered) group.count = 0;
	return ordered ? (ncclResult_t)ordered : flush();
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
	static atomic_int made;
	ENTER();
	memset(id, '.', sizeof *id);
	snprintf(id->internal, sizeof id->internal, "%d.%d", getpid(), made++);
	return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int size, ncclUniqueId id, int rank) {
	ENTER();
	if (!current()) return ncclUnhandledCudaError;
	if (rank < 0 || rank >= size || size > RANKS || id.internal[sizeof id - 1] != '.') return ncclInvalidArgument;
	*comm = malloc(sizeof **comm);
	**comm = (struct ncclComm){.context = current(), .id = id, .rank = rank, .size = size};
	count_object(1);
	return ncclSuccess;
}

static ncclResult_t finish(ncclComm_t comm) {
	drain(comm->context);
	free(comm);
	count_object(-1);
	return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
	ENTER();
	return finish(comm);
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
	ENTER();
	comm->aborted = 1;
	return finish(comm);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *failure) {
	struct batch *b = comm->unqueued;
	if (b && ++comm->polls == 2) {
		comm->unqueued = NULL;
		*failure = launch(b);
	} else {
		*failure = b ? ncclInProgress : (ncclResult_t)comm->failure;
	}
	return ncclSuccess;
}

const char *ncclGetErrorString(ncclResult_t result) {
	return result == ncclInvalidUsage ? "invalid usage" : result == ncclSystemError ? "unhandled system error" : "failure";
}

const char *ncclGetLastError(ncclComm_t comm) { return "from the stand-in"; }
