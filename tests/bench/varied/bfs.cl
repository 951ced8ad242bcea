// One level of a breadth-first search. All who reach a vertex in a level write the same number.
kernel void expand(global int *levels, global const int *edge_starts, global const int *targets,
                   int level)
{
    int vertex = get_global_id(0);
    if (levels[vertex] != level)
        return;
    for (int edge = edge_starts[vertex]; edge < edge_starts[vertex + 1]; edge++)
        if (levels[targets[edge]] < 0)
            levels[targets[edge]] = level + 1;
}
