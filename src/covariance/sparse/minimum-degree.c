/* An eliminated row becomes an element: the clique of the rows that it touched. A row's list holds
 * the elements and the other rows that it touches, and so never grows. */
#include "covariance/sparse/elimination.h"
#include "covariance/sparse/pool.h"

#include <math.h>

enum { BETWEEN_INTERRUPTS = 1024 };
/* Rows with this many times the mean degree are eliminated last in any good order, and scanning
 * their lists would take most of the time. */
static const double CROWDED = 20;

typedef enum { WAITING, ELEMENT, GONE } node_state;

typedef struct {
  node_state state;
  int32_t *list, length;          /* of an element: its members */
  int32_t degree, next, previous; /* the waiting rows of one degree are linked */
  int32_t step;                   /* the last in which it was a member, or `outside` was set */
  int32_t outside;                /* of an element: how many members the newest one lacks */
} node;

typedef struct {
  node *nodes;
  int32_t *first; /* per degree */
  int32_t *members, waiting, least;
  pool elements;
} ordering;

static void link_row(ordering *job, int32_t i, idx_t degree) {
  node *row = &job->nodes[i];
  row->degree = (int32_t)idx_min(degree, job->waiting - 1);
  row->previous = -1;
  row->next = job->first[row->degree];
  if (row->next >= 0) job->nodes[row->next].previous = i;
  job->first[row->degree] = i;
  job->least = (int32_t)idx_min(job->least, row->degree);
}

static void unlink_row(const ordering *job, const node *row) {
  if (row->next >= 0) job->nodes[row->next].previous = row->previous;
  *(row->previous >= 0 ? &job->nodes[row->previous].next : &job->first[row->degree]) = row->next;
}

/* Turns the pivot into an element, which absorbs those that it touches. */
static void make_element(ordering *job, node *pivot, int32_t step) {
  int32_t count = 0;
  pivot->state = ELEMENT;
  for (int32_t k = 0; k < pivot->length; k++) {
    node *other = &job->nodes[pivot->list[k]];
    const bool absorbed = other->state == ELEMENT;
    const int32_t *rows = absorbed ? other->list : pivot->list + k;
    for (int32_t r = 0; r < (absorbed ? other->length : 1); r++) {
      node *member = &job->nodes[rows[r]];
      if (member->state != WAITING || member->step == step) continue;
      member->step = step;
      job->members[count++] = rows[r];
    }
    if (absorbed) other->state = GONE;
  }
  pivot->list = pool_take(&job->elements, count);
  pivot->length = count;
  for (int32_t k = 0; k < count; k++) pivot->list[k] = job->members[k];
}

static void count_outside(const ordering *job, const node *member, int32_t step) {
  for (int32_t k = 0; k < member->length; k++) {
    node *element = &job->nodes[member->list[k]];
    if (element->state != ELEMENT) continue;
    if (element->step != step) element->outside = element->length;
    element->step = step;
    element->outside--;
  }
}

/* Drops from a member's list what the new element covers, and bounds its degree. */
static void update_member(ordering *job, int32_t i, int32_t pivot, int32_t step) {
  node *member = &job->nodes[i];
  const idx_t other_members = job->nodes[pivot].length - 1;
  idx_t degree = other_members;
  int32_t kept = 0;
  for (int32_t k = 0; k < member->length; k++) {
    node *other = &job->nodes[member->list[k]];
    if (member->list[k] == pivot) continue;
    if (other->state == ELEMENT && other->outside == 0) other->state = GONE;
    if (other->state == GONE || (other->state == WAITING && other->step == step)) continue;
    degree += other->state == ELEMENT ? other->outside : 1;
    member->list[kept++] = member->list[k];
  }
  member->list[kept] = pivot;
  member->length = kept + 1;
  unlink_row(job, member);
  link_row(job, i, idx_min(degree, member->degree + other_members));
}

/* Gives each row its distinct neighbours, and sets the crowded ones aside. */
static void start_ordering(arena *memory, ordering *job, idx_t n, entry_list entries) {
  const pair_list adjacent = list_adjacent(memory, n, entries, false);
  int32_t *lists = arena_alloc(memory, pair_count(adjacent), sizeof *lists);
  double total = 0;
  for (int32_t i = 0; i < n; i++) job->members[i] = job->first[i] = -1;
  for (int32_t i = 0; i < n; i++) {
    node *row = &job->nodes[i];
    *row = (node){WAITING, lists + adjacent.start[i], .step = -1};
    for (idx_t e = adjacent.start[i]; e < adjacent.start[i + 1]; e++) {
      const int32_t j = adjacent.partner[e];
      if (job->members[j] != i) row->list[row->length++] = j;
      job->members[j] = i;
    }
    total += row->length;
  }
  for (int32_t i = 0; i < n; i++) {
    if (job->nodes[i].length > CROWDED * (total / (double)n + 1)) job->nodes[i].state = GONE;
    job->waiting += job->nodes[i].state == WAITING;
  }
  for (int32_t i = 0; i < n; i++)
    if (job->nodes[i].state == WAITING) link_row(job, i, job->nodes[i].length);
}

void minimum_degree_places(arena *memory, idx_t n, entry_list entries, double most,
                           int32_t *place) {
  const arena_mark mark = arena_save(memory);
  ordering job = {arena_alloc(memory, n, sizeof(node)), arena_alloc(memory, n, sizeof(int32_t)),
                  arena_alloc(memory, n, sizeof(int32_t)),
                  .elements = {memory, sizeof(int32_t), NULL, 0}};
  start_ordering(memory, &job, n, entries);
  for (idx_t i = 0; i < n; i++) place[i] = -1;
  int32_t left = (int32_t)n;
  for (int32_t step = 0; job.waiting > 0 && most > 0; step++) {
    while (job.first[job.least] < 0) job.least++;
    const int32_t chosen = job.first[job.least];
    node *pivot = &job.nodes[chosen];
    unlink_row(&job, pivot);
    place[chosen] = --left;
    make_element(&job, pivot, step);
    if (pivot->length == --job.waiting) break; /* the rest is full in any order */
    most -= pivot->length;
    for (int32_t k = 0; k < pivot->length; k++)
      count_outside(&job, &job.nodes[pivot->list[k]], step);
    for (int32_t k = 0; k < pivot->length; k++) update_member(&job, pivot->list[k], chosen, step);
    if (step % BETWEEN_INTERRUPTS == 0) host_check_interrupt();
  }
  for (node_state state = WAITING; state <= GONE; state++)
    for (idx_t i = 0; i < n; i++)
      if (place[i] < 0 && job.nodes[i].state == state) place[i] = --left;
  arena_release(memory, mark);
}
