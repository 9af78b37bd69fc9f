namespace geo {
int twice(int x) { return 2 * x; }
}
