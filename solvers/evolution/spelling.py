"""Writing a plan as a genome, so that crossover can carry its jobs' places into a plan with another anchor."""

import numpy as np

from formulations.problem import NONE, Assignment
from solvers.evolution.genome import BYTES, INSIST, STAY, Genomes
from solvers.evolution.tables import Tables


def spelled_out(t: Tables, plans: list[Assignment]) -> Genomes:
    """Row `i` has anchor `i`, and each job insists on the place that it has there if any gene names that place."""
    genes = np.arange(INSIST, BYTES)
    genomes = np.empty((len(plans), 1 + len(t.order)), np.uint8)
    genomes[:, 0] = np.arange(len(plans))
    # Plans have most of their jobs' places in common, so each is looked up once.
    stride = len(t.allowed) + 1
    held = np.array([plan.option * stride + _entries(t, plan) + 1 for plan in plans])
    distinct, index = np.unique(held, return_inverse=True)
    listing = t.family[distinct // stride, None] * len(t.taste) + t.gene_taste[genes]
    named = np.append(t.place_option * stride + t.place_entry + 1, NONE)[t.shortlist[listing, t.gene_rank[genes]]]
    matches = named == distinct[:, None]
    genomes[:, 1:] = np.where(matches.any(axis=1), genes[matches.argmax(axis=1)], STAY)[index.reshape(held.shape)]
    return genomes


def _entries(t: Tables, plan: Assignment) -> np.ndarray:
    """For each job, that of its first replica; NONE if it has none, or that one is pinned."""
    entry, listed = np.full(len(plan.option), NONE), t.option_part_start[plan.option]
    job = np.flatnonzero(listed < t.option_part_start[plan.option + 1])
    job = job[t.part_view[t.option_part[listed[job]]] != NONE]
    part, node = t.option_part[listed[job]], plan.node[t.slot_start[job] + t.option_slot[listed[job]]]
    entry[job] = t.part_entry[part] + t.node_class[t.part_view[part], node]
    return entry
