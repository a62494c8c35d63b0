#include "synchronous.h"

#include "parcel.h"
#include "status.h"

struct notice {
  uint32_t news, ticket;
};

struct send {
  struct send *next;
  struct message message;
  word comm, request, stand_in;
  int sent, held;
};

int synchronous_sends;
static struct send *sends;
static int thefts; // Those under way, of parcels as yet unknown.
static pthread_mutex_t mutex = UNLOCKED;

uint32_t new_ticket(void) {
  static uint32_t last;
  return __atomic_add_fetch(&last, 2, __ATOMIC_RELAXED) | 1;
}

void tell_sender(int world_rank, enum news news, uint32_t ticket) {
  const struct notice notice = {news, ticket};
  post_bytes(SEND, (word)&notice, sizeof notice, (struct rest){world_rank, NOTICE_TAG, shared.quiet_comm, 0});
}

int start_synchronous(struct transfer *t, word request) {
  struct send s = {.message = t->message, .comm = t->comm};
  int error = post_bytes(ISEND + SYNCHRONOUS, (word)s.message.wire, s.message.length, rest_of(t, (word)&s.request));
  if (error || (error = new_stand_in(request))) return error;
  s.stand_in = handle_at(request), t->message.wire = NULL;
  struct send *kept = allocate(sizeof s);
  lock(&mutex);
  s.next = sends, *(sends = kept) = s;
  change(&synchronous_sends, 1);
  unlock(&mutex);
  return 0;
}

int has_synchronous_on(word comm) {
  lock(&mutex);
  const struct send *s = sends;
  while (s && s->comm != comm) s = s->next;
  unlock(&mutex);
  return s != NULL;
}

static void hear(struct notice notice) {
  thefts += (notice.news == STEALING) - (notice.news == STOLEN);
  for (struct send *s = sends; s; s = s->next)
    if (s->message.ticket == notice.ticket) s->held = notice.news == STOLEN;
}

static void hear_all(void) {
  struct notice notice;
  word message;
  int found;
  while (!mpi()->improbe(shared.any_source, NOTICE_TAG, shared.quiet_comm, &found, &message, shared.status.ignore) && found)
    if (!post_bytes(MRECV, (word)&notice, sizeof notice, (struct rest){(word)&message, shared.status.ignore, 0, 0})) hear(notice);
}

// A thief's first notice was sent before MPI's word that the send has ended, so it is read after that.
void advance_synchronous(void) {
  lock(&mutex);
  for (struct send *s = sends; s; s = s->next)
    if (!s->sent && mpi()->test((word)&s->request, &s->sent, shared.status.ignore)) s->sent = 1;
  hear_all();
  for (struct send **link = &sends, *s; !thefts && (s = *link);) {
    if (!s->sent || s->held) {
      link = &s->next;
      continue;
    }
    *link = s->next;
    end_stand_in(s->stand_in);
    change(&synchronous_sends, -1);
    free_wire(&s->message);
    free(s);
  }
  unlock(&mutex);
}
