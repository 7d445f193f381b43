# The limits that Linux's control groups (cgroups) put on this process, as in a container or a batch
# job. The machine's own figures, which are all that the C library reports, know nothing of them.

container <- list2env(list(memory = Inf))

#' Read the limits, and make them the defaults for memory and threads
#'
#' @param root String: the folder that holds `proc` and `sys`, or `""` for the real ones.
#' @noRd
obey_container <- function(root = "") {
  folders <- cgroup_folders(root)
  limits <- function(file, field = 1L) cgroup_numbers(file.path(folders, file), field)
  # Version 2's files come first. Version 1 writes -1 for no limit.
  least <- function(values) min(Inf, values[which(values > 0)])
  container$memory <- least(c(limits("memory.max"), limits("memory.limit_in_bytes")))
  .Call(ffi_set_processor_quota, least(c(
    limits("cpu.max") / limits("cpu.max", 2L),
    limits("cpu.cfs_quota_us") / limits("cpu.cfs_period_us")
  )))
}

#' The folders of this process's groups and of the groups above them, whose limits apply too
#'
#' @inheritParams obey_container
#' @noRd
cgroup_folders <- function(root) {
  # A group is "number:controllers:path". Version 2 lists no controllers.
  groups <- utils::strcapture(
    "^[0-9]+:([^:]*):(.*)$", system_lines(paste0(root, "/proc/self/cgroup")),
    data.frame(controllers = "", path = ""),
    useBytes = TRUE
  )
  # A mount is "id parent device top folder ... - type source options", and shows the groups under
  # `top`. Version 1 has its controllers among the options.
  mounts <- utils::strcapture(
    "^[^ ]+ [^ ]+ [^ ]+ ([^ ]+) ([^ ]+) .* - (cgroup2?) [^ ]+ (.*)$",
    system_lines(paste0(root, "/proc/self/mountinfo")),
    data.frame(top = "", folder = "", type = "", options = ""),
    useBytes = TRUE
  )
  pairs <- merge(stats::na.omit(groups), stats::na.omit(mounts))
  as.character(unlist(.mapply(function(controllers, path, top, folder, type, options) {
    own <- strsplit(controllers, ",")[[1L]]
    offered <- if (type == "cgroup") strsplit(options, ",")[[1L]]
    if (any(own %in% offered) || length(c(own, offered)) == 0L) {
      Reduce(file.path, steps_below(top, path), paste0(root, folder), accumulate = TRUE)
    }
  }, pairs, NULL)))
}

#' The names that lead from one folder down to another, or none if it lies elsewhere
#'
#' @param top,path Strings: absolute paths.
#' @noRd
steps_below <- function(top, path) {
  top <- strsplit(top, "/", fixed = TRUE)[[1L]]
  path <- strsplit(path, "/", fixed = TRUE)[[1L]]
  if (identical(path[seq_along(top)], top)) path[-seq_along(top)] else character()
}

#' One number from each file, or `NA` where the file is absent or says "max"
#'
#' @param files Character vector.
#' @param field Whole number: which word of the first line.
#' @noRd
cgroup_numbers <- function(files, field) {
  words <- vapply(files, function(file) strsplit(system_lines(file)[1L], " ")[[1L]][field], "")
  suppressWarnings(as.double(words))
}

#' The lines of a file that other systems, or a sandbox, may not offer
#'
#' @param file String.
#' @noRd
system_lines <- function(file) {
  tryCatch(suppressWarnings(readLines(file)), error = function(error) character())
}
