struct Counter {
    int total = 0;
    void add(int step);
};

void Counter::add(int step) { total += step; }
