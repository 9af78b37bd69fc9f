# ---- What the compiled code asks for ----

.as_choice <- function(value) {
  if (is.list(value)) value <- value[[1L]]
  types <- list(r = double, r = numeric, i = integer, l = logical, c = complex, s = character)
  found <- vapply(types, identical, NA, value)
  if (any(found)) names(types)[found][[1L]]
}

.describe <- function(value) {
  if (is.null(value) || is.function(value) || is.object(value)) return(class(value)[[1L]])
  if (!is.null(dim(value))) return(sprintf("%s [%s]", typeof(value), paste(dim(value), collapse = ", ")))
  sprintf("%s [%.0f]", typeof(value), length(value))
}

# The least and the most values that a function takes.
.arity <- function(f) {
  parameters <- formals(args(f))
  is_open <- names(parameters) == "..."
  has_none <- vapply(parameters, function(default) is.symbol(default) && !nzchar(as.character(default)), NA)
  c(sum(has_none & !is_open), if (any(is_open)) 255L else length(parameters))
}

.signal <- function(message, code, is_error) {
  if (!is_error) return(warning(message, call. = FALSE))
  class <- c(if (!is.na(code)) "fortran_error", "error", "condition")
  stop(structure(list(message = message, call = NULL, code = as.integer(code)), class = class))
}

.new_pointer <- function(address) {
  structure(function(count) .Call(.C_read, address, as.integer(count)), address = address)
}

# An elemental procedure over strings or objects.
.each <- function(routine, given) {
  given <- lapply(Filter(Negate(is.null), given), function(value) if (is.object(value)) list(value) else value)
  if (!all(lengths(given) %in% c(1L, max(lengths(given))))) stop("the arguments differ in length", call. = FALSE)
  rows <- .mapply(function(...) .Call(.C_call, routine, list(...)), given, NULL)
  column <- function(values) if (is.object(values[[1L]])) values else unlist(values)
  if (!is.list(rows[[1L]])) return(column(rows))
  sapply(names(rows[[1L]]), function(name) column(lapply(rows, `[[`, name)), simplify = FALSE)
}

# ---- Modules and classes ----

# What a constructor or an operator gives if none of its specifics fits.
.state <- new.env()

# `whole$part$x <- 1` changes the part in place and then stores it, which must not move it.
.is_stored <- function(value, get, owner) {
  (is.object(value) || is.list(value)) && !is.null(get) && .Call(.C_same, .Call(.C_call, get, owner), value)
}

.variable <- function(home, name, get, set) {
  force(get)
  force(set)
  makeActiveBinding(name, function(value) {
    if (missing(value)) return(if (!is.null(get)) .Call(.C_call, get, list()))
    if (.is_stored(value, get, list())) return(NULL)
    if (!is.null(set)) return(.Call(.C_call, set, list(value)))
    if (!identical(value, .Call(.C_call, get, list()))) stop(name, " cannot be set", call. = FALSE)
  }, home)
}

# What cannot be assigned to is locked, but `module$object$part <- value` stores the object again.
.seal <- function(home) {
  for (name in names(home)) {
    if (!bindingIsActive(name, home) && !is.environment(home[[name]])) lockBinding(name, home)
  }
  lockEnvironment(home)
}

.construct <- function(class, values) {
  about <- .classes[[class]]
  if (!is.null(about$constructor)) {
    made <- .Call(.C_call, about$constructor, values)
    if (!identical(made, .state$passed_over)) return(if (is.list(made)) made[[1L]] else made)
  }
  keys <- if (is.null(names(values))) character(length(values)) else names(values)
  keys[!nzchar(keys)] <- setdiff(names(about$set), keys)[seq_len(sum(!nzchar(keys)))]
  if (anyNA(keys)) stop(class, " has ", length(about$set), " components that can be set", call. = FALSE)
  object <- .Call(.C_create, about$number)
  for (at in seq_along(values)) .set(object, keys[[at]], values[[at]])
  object
}

.get <- function(x, name) {
  about <- .classes[[class(x)[[1L]]]]
  method <- about$methods[[name]]
  if (!is.null(method)) {
    return(function(...) {
      output <- .Call(.C_call, method, list(x, ...))
      if (is.null(output)) invisible() else output
    })
  }
  if (!is.null(about$get[[name]])) return(.Call(.C_call, about$get[[name]], list(x)))
  if (name == ".copy") return(function() .Call(.C_copy, x))
  if (name == ".free") return(function() invisible(.Call(.C_free, x)))
  reason <- about$unbound[[name]]
  stop(class(x)[[1L]], "$", name, if (is.null(reason)) " does not exist" else c(" is not bound: ", reason), call. = FALSE)
}

.set <- function(x, name, value) {
  about <- .classes[[class(x)[[1L]]]]
  if (.is_stored(value, about$get[[name]], list(x))) return(x)
  setter <- about$set[[name]]
  if (is.null(setter)) stop(class(x)[[1L]], " has no component ", name, " that can be set", call. = FALSE)
  .Call(.C_call, setter, list(x, value))
  x
}

.complete <- function(x, pattern = "") {
  about <- .classes[[class(x)[[1L]]]]
  grep(pattern, c(names(about$methods), names(about$get)), value = TRUE)
}

.print <- function(x, ...) {
  cat("<", class(x)[[1L]], ">\n", sep = "")
  invisible(x)
}

.operate <- function(e1, e2) {
  operands <- if (missing(e2)) list(e1) else list(e1, e2)
  for (operand in Filter(is.object, operands)) {
    operator <- .classes[[class(operand)[[1L]]]]$operators[[.Generic]]
    result <- if (is.null(operator)) .state$passed_over else .Call(.C_call, operator, operands)
    if (!identical(result, .state$passed_over)) return(result)
  }
  stop("Fortran defines no ", .Generic, " for these operands", call. = FALSE)
}

.onLoad <- function(libname, pkgname) {
  lineages <- list()
  for (about in .classes) lineages[[about$number + 1L]] <- about$lineage
  .state$passed_over <- .Call(.C_load, topenv(environment(.onLoad)), lineages)
  .add_variables()
}
