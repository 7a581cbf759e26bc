// Whether a change is allowed, and what it is worth by a taste: ../judging.py.

constexpr double WORTHWHILE = 1e-9;

// Of a cost that is held a lane per channel. Adding in order keeps the CPU's rounding.
INLINE double worth(const Tables& t, int taste, double cost) {
    const double term = own_cost(t, t.taste, taste) * cost;
    double sum = 0.0;
    FOR (int objective = 0; objective < t.objectives; ++objective) sum += from_lane(term, objective);
    return sum;
}

// Lanes may ask for different rows.
INLINE double worth_of_row(const Tables& t, int taste, Table<double> costs, int row) {
    double sum = 0.0;
    FOR (int objective = 0; objective < t.objectives; ++objective)
        sum += t.taste[taste * t.channels + objective] * costs[row * t.channels + objective];
    return sum;
}

INLINE bool within_limits(const Tables& t, const Books& b) {
    const bool over = b.change != 0 && b.total + max(b.change, 0.0) > t.limit[channel(t)];
    return !lanes_where(over && channel(t) >= t.objectives);
}
