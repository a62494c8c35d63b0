/* The peer of "skein bench halo": the ghost exchange of a periodic 3-D grid of
 * doubles, written with MPI's subarray datatypes.
 *
 *   subarray CELLS DEPTH ROUNDS
 *
 * Each rank owns CELLS^3. It times the two usual schemes, all 26 neighbours at
 * once and one axis after another, checks every ghost, and prints for each the
 * median over the rounds of the slowest rank's time, in microseconds. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { WARM_UP = 20 };

static int cells, depth, side, dims[3], coords[3];
static MPI_Comm grid;
static double *field;

struct link {
    int peer, send_tag, recv_tag;
    MPI_Datatype edge, ghosts;
};

/* Makes the link to one neighbour. Axes are in C order. Along those from `whole` on, the message includes the ghosts. */
static struct link make_link(const int toward[3], int whole)
{
    int sizes[3], counts[3], edge[3], ghosts[3], at[3], tag = 0;
    for (int k = 0; k < 3; k++) {
        sizes[k] = side;
        counts[k] = toward[k] ? depth : k >= whole ? side : cells;
        edge[k] = toward[k] > 0 ? cells : k >= whole ? 0 : depth;
        ghosts[k] = toward[k] > 0 ? cells + depth : toward[k] < 0 ? 0 : edge[k];
        at[k] = coords[k] + toward[k];
        tag = 3 * tag + toward[k] + 1;
    }
    struct link link = {.send_tag = tag, .recv_tag = 26 - tag};
    MPI_Cart_rank(grid, at, &link.peer);
    MPI_Type_create_subarray(3, sizes, counts, edge, MPI_ORDER_C, MPI_DOUBLE, &link.edge);
    MPI_Type_create_subarray(3, sizes, counts, ghosts, MPI_ORDER_C, MPI_DOUBLE, &link.ghosts);
    MPI_Type_commit(&link.edge);
    MPI_Type_commit(&link.ghosts);
    return link;
}

static void exchange(const struct link *links, int count, int at_once)
{
    MPI_Request requests[52];
    MPI_Status statuses[52];
    for (const struct link *l = links; l < links + count; l += at_once) {
        for (int i = 0; i < at_once; i++)
            MPI_Irecv(field, 1, l[i].ghosts, l[i].peer, l[i].recv_tag, grid, &requests[i]);
        for (int i = 0; i < at_once; i++)
            MPI_Isend(field, 1, l[i].edge, l[i].peer, l[i].send_tag, grid, &requests[at_once + i]);
        MPI_Waitall(2 * at_once, requests, statuses);
    }
}

/* The global index of the cell at position i of the array. */
static double global_index(long i, int *owned)
{
    int local[3] = {i / side / side, i / side % side, i % side};
    double index = 0;
    *owned = 1;
    for (int k = 0; k < 3; k++) {
        int x = local[k] - depth, size = dims[k] * cells;
        *owned &= x >= 0 && x < cells;
        index = index * size + (coords[k] * cells + x + size) % size;
    }
    return index;
}

static int ascending(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* Times the exchange over the links, and then frees their types. */
static double measure(struct link *links, int count, int at_once, int rounds)
{
    long total = (long)side * side * side;
    int owned;
    for (long i = 0; i < total; i++) {
        double index = global_index(i, &owned);
        field[i] = owned ? index : -1;
    }
    double *times = malloc(rounds * sizeof *times);
    for (int round = -WARM_UP; round < rounds; round++) {
        MPI_Barrier(grid);
        double began = MPI_Wtime();
        exchange(links, count, at_once);
        times[round < 0 ? 0 : round] = MPI_Wtime() - began;
    }
    for (long i = 0; i < total; i++) {
        if (field[i] != global_index(i, &owned)) {
            fprintf(stderr, "subarray: element %ld is wrong\n", i);
            MPI_Abort(grid, 1);
        }
    }
    MPI_Allreduce(MPI_IN_PLACE, times, rounds, MPI_DOUBLE, MPI_MAX, grid);
    qsort(times, rounds, sizeof *times, ascending);
    double median = times[rounds / 2];
    free(times);
    for (int i = 0; i < count; i++) {
        MPI_Type_free(&links[i].edge);
        MPI_Type_free(&links[i].ghosts);
    }
    return median * 1e6;
}

int main(int argc, char **argv)
{
    int rounds, rank, ranks, periodic[3] = {1, 1, 1};
    if (argc != 4 || (depth = atoi(argv[2])) < 1 || (cells = atoi(argv[1])) < depth || cells > 1024 ||
        (rounds = atoi(argv[3])) < 1) {
        fprintf(stderr, "usage: subarray CELLS DEPTH ROUNDS, with 1 <= DEPTH <= CELLS <= 1024\n");
        return 2;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, 3, dims);
    MPI_Cart_create(MPI_COMM_WORLD, 3, dims, periodic, 0, &grid);
    MPI_Comm_rank(grid, &rank);
    MPI_Cart_coords(grid, rank, 3, coords);
    side = cells + 2 * depth;
    field = malloc(sizeof *field * side * side * side);
    if (!field)
        MPI_Abort(grid, 1);

    struct link neighbours[26], axes[6];
    for (int i = 0, n = 0; i < 27; i++)
        if (i != 13)
            neighbours[n++] = make_link((int[]){i / 9 - 1, i / 3 % 3 - 1, i % 3 - 1}, 3);
    for (int i = 0; i < 6; i++) {
        int toward[3] = {0}, k = 2 - i / 2;
        toward[k] = i % 2 ? 1 : -1;
        axes[i] = make_link(toward, k + 1);
    }
    double at_once = measure(neighbours, 26, 26, rounds), by_axis = measure(axes, 6, 2, rounds);
    if (rank == 0)
        printf("neighbours %.1f\naxes %.1f\n", at_once, by_axis);
    MPI_Finalize();
    return 0;
}
