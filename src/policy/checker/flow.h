/* Branches and loops: every way through them is judged. */
#pragma once

#include "policy/checker/evaluation.h"

enum shell_outcome flow_chain(struct judge *judge, struct node *node);
enum shell_outcome flow_if(struct judge *judge, struct node *node);
void flow_case(struct judge *judge, struct node *node);
void flow_for(struct judge *judge, struct node *node);
/* The nodes from `first` on, any number of times. */
void flow_loop(struct judge *judge, struct node *first);
/* A node that may run or not. */
enum shell_outcome flow_perhaps(struct judge *judge, struct node *node);
/* What was printed since `start` may be missing, or come more than once. */
void flow_doubt_output(struct judge *judge, size_t start);
size_t flow_output_length(const struct judge *judge);
