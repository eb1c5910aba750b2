// The example of docs/tutorial.md: some frames of the upper half of the Mandelbrot set.
// Points inside the set cost the most, and they lie in the first rows.
#include <stdio.h>

enum { FRAMES = 20, ROWS = 400, COLUMNS = 600, MOST_STEPS = 800 };
static int image[ROWS][COLUMNS];

static int escape_time(double re, double im) {
  double x = 0, y = 0;
  int steps = 0;
  while (steps < MOST_STEPS && x * x + y * y < 4) {
    double next = x * x - y * y + re;
    y = 2 * x * y + im;
    x = next;
    steps++;
  }
  return steps;
}

static void render(double left) {
#pragma omp parallel for schedule(static)
  for (int row = 0; row < ROWS; row++)
    for (int column = 0; column < COLUMNS; column++)
      image[row][column] = escape_time(left + 2.5 * column / COLUMNS, 1.3 * row / ROWS);
}

static long checksum(void) {
  long sum = 0;
  for (int row = 0; row < ROWS; row++)
    for (int column = 0; column < COLUMNS; column++) sum += image[row][column];
  return sum;
}

int main(void) {
  long sum = 0;
  for (int frame = 0; frame < FRAMES; frame++) {
    render(-2 + 0.001 * frame);
    sum += checksum();
  }
  printf("checksum %ld\n", sum);
  return 0;
}
