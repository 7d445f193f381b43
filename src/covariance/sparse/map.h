/* The sparse map Z from a term's effects to the rows. */
#ifndef LATENTGP_MAP_H
#define LATENTGP_MAP_H

#include "kernel/kernel.h"

enum { KNOTS_PER_ROW = 4 };

typedef struct {
  int count;
  const int *index;
} index_list;

static inline bool index_list_has(index_list list, int wanted) {
  for (int k = 0; k < list.count; k++)
    if (list.index[k] == wanted) return true;
  return false;
}

/* How a row's value follows from the term's values at a few anchor points.
 *
 * The term is linear in the columns `by`, so a row has an anchor for each of them, with that column
 * at 1 and the others at 0. Along an `axis` (and then with at most one such column), the term is
 * the cubic through the four nearest knots, which lie at origin + k step. An axis of two columns is
 * the angle on a circle of this `radius`, with `origin` 0. */
typedef struct {
  index_list columns; /* all that the term reads */
  index_list by, axis;
  double origin, step, radius;
} map_rule;

static inline int rule_width(const map_rule *rule) {
  return rule->axis.count > 0 ? KNOTS_PER_ROW : (int)idx_max(rule->by.count, 1);
}

/* Writes the anchors of row i of `x` as adjacent points of `out`, in the columns that the term
 * reads, and their weights. False if knots cannot stand for the row, which is off their circle. */
bool rule_anchors(const map_rule *rule, points x, idx_t i, double *out, idx_t stride,
                  double *weights);

/* Rows that depend on the same `width` effects form a cell. */
typedef struct {
  idx_t n, cells;
  int width;
  const int32_t *cell;    /* per row */
  const int32_t *support; /* the effects of each cell; NULL if a cell is its one effect */
  const double *weights;  /* `width` per row; NULL if all are 1 */
} row_map;

/* Sets `weights` unless it has them, in lasting memory. */
void map_weigh(arena *memory, row_map *map, const map_rule *rule, points x, points locations);

static inline idx_t cell_effect(const row_map *map, idx_t cell, int a) {
  return map->support ? map->support[cell * map->width + a] : cell;
}
static inline idx_t map_effect(const row_map *map, idx_t row, int a) {
  return cell_effect(map, map->cell[row], a);
}
static inline double map_weight(const row_map *map, idx_t row, int a) {
  return map->weights ? map->weights[row * map->width + a] : 1;
}

/* Between k <= lanes columns with a value per row, `ld` apart, and `lanes` (1 or LANES) interleaved
 * vectors of effects: effects += Z' columns, and columns += Z effects. */
void map_add_transposed(const row_map *map, idx_t k, const double *columns, idx_t ld, int lanes,
                        double *effects);
void map_add(const row_map *map, idx_t k, int lanes, const double *effects, double *columns,
             idx_t ld);

#endif
