// Streams and events.
#include "standin.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

struct task {
	struct task *next;
	CUresult (*work)(void *);
	void *argument;
};

struct CUstream_st {
	CUstream next;
	CUcontext context;
	struct task *first, **last; // a task stays in the queue while it runs
	CUresult failure;
	int closing, blocking;
};

struct CUevent_st {
	CUcontext context;
	long recorded, reached;
	double milliseconds;
};

static CUstream streams;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

#define LOCKED(...) do { pthread_mutex_lock(&lock); __VA_ARGS__; pthread_mutex_unlock(&lock); } while (0)
#define CHANGE(...) LOCKED(__VA_ARGS__; pthread_cond_broadcast(&changed))
#define AWAIT(condition) LOCKED(while (!(condition)) pthread_cond_wait(&changed, &lock))

static void *retire(CUstream s) {
	CUstream *link = &streams;
	LOCKED(while (*link != s) link = &(*link)->next; *link = s->next);
	free(s);
	return NULL;
}

static void *serve(void *argument) {
	CUstream s = argument;
	for (;;) {
		struct task *t;
		AWAIT((t = s->first) || s->closing);
		if (!t) return retire(s);
		CUresult result = t->work(t->argument);
		CHANGE(if (result) s->failure = result; if (!(s->first = t->next)) s->last = &s->first);
		free(t->argument);
		free(t);
	}
}

static int idle(CUcontext context, int only_blocking) {
	for (CUstream s = streams; s; s = s->next)
		if (s->context == context && s->first && s->blocking >= only_blocking) return 0;
	return 1;
}

// The default stream does its work at once, when the blocking streams have done theirs.
CUresult enqueue(CUstream s, CUresult (*work)(void *), void *argument) {
	if (!s) AWAIT(idle(current(), 1));
	if (!s || s->context != current()) {
		CUresult result = s ? CUDA_ERROR_INVALID_HANDLE : work(argument);
		free(argument);
		return result;
	}
	struct task *t = malloc(sizeof *t);
	*t = (struct task){NULL, work, argument};
	CHANGE(*s->last = t; s->last = &t->next);
	return CUDA_SUCCESS;
}

void drain(CUcontext context) { AWAIT(idle(context, 0)); }

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
	ENTER_CONTEXT();
	if (flags & ~CU_STREAM_NON_BLOCKING) return CUDA_ERROR_INVALID_VALUE;
	CUstream s = *stream = calloc(1, sizeof *s);
	s->context = current();
	s->blocking = !flags;
	s->last = &s->first;
	LOCKED(s->next = streams; streams = s);
	pthread_t thread;
	pthread_create(&thread, NULL, serve, s);
	pthread_detach(thread);
	count_object(1);
	return CUDA_SUCCESS;
}

CUresult cuStreamDestroy_v2(CUstream s) {
	ENTER_CONTEXT();
	CHANGE(s->closing = 1);
	count_object(-1);
	return CUDA_SUCCESS;
}

static int occupied;

static CUresult occupy(void *unused) {
	AWAIT(!occupied);
	return CUDA_SUCCESS;
}

// Keeps a blocking stream of a device busy, as a program's kernel might, until it is called with 0.
void standin_occupy(int ordinal, int on) {
	CHANGE(occupied = on);
	if (!on) return;
	CUcontext context;
	CUstream s;
	cuDevicePrimaryCtxRetain(&context, ordinal);
	cuCtxPushCurrent_v2(context);
	cuStreamCreate(&s, 0);
	enqueue(s, occupy, NULL);
	cuStreamDestroy_v2(s);
	cuCtxPopCurrent_v2(&context);
	cuDevicePrimaryCtxRelease_v2(ordinal);
}

CUresult cuStreamQuery(CUstream s) {
	ENTER_CONTEXT();
	CUresult result = CUDA_SUCCESS;
	if (s) LOCKED(result = s->first ? CUDA_ERROR_NOT_READY : s->failure);
	return result;
}

CUresult cuStreamSynchronize(CUstream s) {
	ENTER_CONTEXT();
	CUresult result = CUDA_SUCCESS;
	if (s) AWAIT((result = s->failure, !s->first));
	return result;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
	ENTER_CONTEXT();
	if (flags != CU_EVENT_DEFAULT) return CUDA_ERROR_INVALID_VALUE;
	*event = calloc(1, sizeof **event);
	(*event)->context = current();
	count_object(1);
	return CUDA_SUCCESS;
}

// The event's memory stays, since queued work may still refer to it.
CUresult cuEventDestroy_v2(CUevent event) {
	ENTER_CONTEXT();
	count_object(-1);
	return CUDA_SUCCESS;
}

// A mark is one recording of an event.
struct mark { CUevent event; long number; };

static struct mark *new_mark(CUevent event, int advance) {
	struct mark *m = malloc(sizeof *m);
	LOCKED(*m = (struct mark){event, event->recorded += advance});
	return m;
}

static CUresult reach(void *argument) {
	struct mark *m = argument;
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	CHANGE(if (m->event->reached < m->number) m->event->reached = m->number;
	       m->event->milliseconds = now.tv_sec * 1e3 + now.tv_nsec * 1e-6);
	return CUDA_SUCCESS;
}

static CUresult await(void *argument) {
	struct mark *m = argument;
	AWAIT(m->event->reached >= m->number);
	return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream s) {
	ENTER_CONTEXT();
	if (event->context != current()) return CUDA_ERROR_INVALID_HANDLE;
	return enqueue(s, reach, new_mark(event, 1));
}

CUresult cuStreamWaitEvent(CUstream s, CUevent event, unsigned flags) {
	ENTER_CONTEXT();
	return flags ? CUDA_ERROR_INVALID_VALUE : enqueue(s, await, new_mark(event, 0));
}

static int pending(CUevent event) {
	int result;
	LOCKED(result = event->reached < event->recorded);
	return result;
}

CUresult cuEventQuery(CUevent event) {
	ENTER_CONTEXT();
	return pending(event) ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
	ENTER_CONTEXT();
	if (!start->recorded || !end->recorded) return CUDA_ERROR_INVALID_HANDLE;
	if (pending(start) || pending(end)) return CUDA_ERROR_NOT_READY;
	*milliseconds = end->milliseconds - start->milliseconds;
	return CUDA_SUCCESS;
}
