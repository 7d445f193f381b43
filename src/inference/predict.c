#include "inference/predict.h"

#include "numeric/triangle.h"

predictor *inference_predictor(const inference *self) {
  return self->prior->methods->predictor(self->prior, 1, self->f, self->a);
}

void inference_predict(const inference *self, predictor *extend, prediction request, idx_t block) {
  const idx_t m = request.x.n;
  if (block == 0) block = extend->block;
  if (request.joint || request.samplers || self->prior->classes > 0) block = m;
  if (request.subtract) block += block % 2;
  for (idx_t first = 0; first < m; first += block) {
    prediction part = request;
    part.x = points_slice(request.x, first, idx_min(block, m - first));
    part.first = first;
    part.values += first;
    if (part.variance) part.variance += first;
    if (part.subtract) part.subtract += first / 2;
    extend->predict(extend, &part);
    host_check_interrupt();
  }
  if (request.joint) triangle_copy(m, request.joint, UPPER, NULL, request.joint, LOWER);
}
