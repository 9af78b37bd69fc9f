library(hazards)
options(warn = 2)
fails <- function(words, call) {
  message <- tryCatch({ force(call); "no error" }, error = conditionMessage)
  if (!grepl(words, message)) stop(deparse(substitute(call)), ": ", message)
}
same <- function(got, wanted) if (!identical(got, wanted)) stop(deparse(substitute(got)), " gives ", deparse(got))

# Stops, errors in callbacks and interrupts.
fails("bad input", exits$quit(1))
fails("absent.dat", exits$quit(4))
same(tryCatch(exits$quit(3), fortran_error = function(error) error$code), 3L)
fails("typo", exits$bracket(function(x) stop("typo")))
fails("typo", exits$show(function(x) stop("typo")))
same(withRestarts(exits$bracket(function(x) invokeRestart("out", x)), out = function(x) "left"), "left")
system(sprintf("(sleep 0.2; kill -INT %d) &", Sys.getpid()))
same(tryCatch(exits$spin(), interrupt = function(condition) "interrupted"), "interrupted")
same(c(exits$bracket(function(x) x - 2.5), exits$quit(9)), c(3, 9))

# Arguments never change, and NA goes only where Fortran can carry it.
x <- c(1, 2)
same(list(values$double(x), x, values$halve(x[1])), list(c(2, 4), c(1, 2), 0.5))
same(values$extremes(3:1), list(least = 1, most = 3))
same(c(values$dot(x, 3:4), values$dot(1, x, 3:4)), c(11, 3))
same(is.na(values$double(NA_real_)), TRUE)
fails("NA", values$added(c(1L, NA)))
fails("NA", values$added(c(1, NA)))
fails("NA", exits$quit(NA_integer_))
fails("NA", values$single(NA_real_))
fails("NA", values$add_suffix(NA_character_))
fails("would change", values$added(1.5))
fails("factor", values$added(factor("a")))
fails("shape", values$by_variable(x))

# Strings, variables and generics.
same(list(values$add_suffix("é"), values$name_all(c("", ""))), list("é.dat", c("pressure", "pressure")))
fails("cut", values$report(3000))
fails("room for 4", values$label <- "abcde")
values$pair[2] <- 5
same(values$pair, c(0, 5))
fails("locked", values$dot <- 1)
same(list(values$get("ab", value = integer), values$get("ab", value = list(double))), list(2L, c(1, 2)))
same(values$both(function(x) list(y = 1, dy = 2 * x)), 7)
same(lives$shifted(lives$shifted(NULL)$a)$lower, 0L)

# Objects, with a collection at every chance.
series <- lives$series()
for (k in 1:50) local({ own <- k; series$add(function(x) own) })
invisible(gc())
gctorture(TRUE)
grid <- lives$solved(3)
corner <- grid$corner
grid$values[2] <- 7
same(grid$values, c(2, 7, 2))
gctorture(FALSE)
first <- grid$cells[[1]]
grid$cells[[2]]$number <- 5
same(c(first$number, grid$cells[[2]]$number), c(0L, 5L))
grid$resize(0, 0)
fails("freed", corner$number)
same(c(series$total(), lives$model(scale = 3)$run()), c(1275, 6))
fails("no component", grid$absent <- 1)
fails("freed", unserialize(serialize(grid, NULL))$values)
channels <- lives$stretch(NULL, 2)
same(c(lives$queued(lives$stretch(channels, 3)), lives$queued(channels)), c(6, 3))
same(lives$outcome(function(n) list(made = lives$model(scale = n), label = "two"), 2), "two****")
