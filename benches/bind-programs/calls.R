# The cost of a call from R, beside that of .Fortran with its symbol looked up. They take turns, and the best round counts.
library(bench)
dyn.load(commandArgs(TRUE))
symbols <- lapply(c(doubled = "doubled_", summed = "summed_"), getNativeSymbolInfo, PACKAGE = "plain")
theirs <- list(
  doubled = local({ symbol <- symbols$doubled; function(x) .Fortran(symbol, as.double(x), y = 0)$y }),
  summed = local({ symbol <- symbols$summed; function(x) .Fortran(symbol, length(x), as.double(x), y = 0)$y })
)

compare <- function(title, ours, theirs, x, calls) {
  stopifnot(identical(ours(x), theirs(x)))
  time <- function(f) {
    start <- Sys.time()
    for (turn in seq_len(calls)) f(x)
    as.numeric(Sys.time() - start) / calls * 1e6
  }
  best <- apply(replicate(50, c(time(ours), time(theirs))), 1, min)
  cat(sprintf("%-24s linklens %8.3f us  .Fortran %8.3f us  ratio %.3g\n", title, best[1], best[2], best[1] / best[2]))
}

compare("R: scalar", doubled, theirs$doubled, 1.5, 5000)
compare("R: array", summed, theirs$summed, rep(1, 4), 5000)
compare("R: a million", summed, theirs$summed, rep(1, 1e6), 2)
