# Usage: Rscript run.R [job...] [--peers=a,b] [--only=a,b] [--keep=FOLDER] [--second-blas=PATH]
#                      [--output=file.csv] [--limit=seconds] [--quick]
# Times latentgp beside the installed peers, and checks that the answers agree. See README.md.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
directory <- dirname(gsub("~+~", " ", script, fixed = TRUE))
parts <- c("command-line", "processes", "data", "formula-data", "jobs", "agreement", "report")
for (part in parts) source(file.path(directory, paste0(part, ".R")))

read_settings <- function() {
  options <- c(
    "--peers=", "--only=", "--keep=", "--second-blas=", "--output=", "--limit=", "--quick"
  )
  chosen <- chosen_names(names(jobs), "job", options)
  peers_of <- function(jobs) unique(unlist(lapply(jobs, `[[`, "peers")))
  peers <- check_known(option_list("--peers=", peers_of(jobs)), c(peers_of(jobs), "none"), "peer")
  packages <- c("latentgp", peers_of(jobs))
  list(
    jobs = chosen, peers = intersect(peers, peers_of(jobs[chosen])),
    only = check_known(option_list("--only=", packages), packages, "package"),
    keep = option_value("--keep="),
    libraries = c("", stats::na.omit(option_value("--second-blas="))),
    output = option_value("--output="), limit = option_counts("--limit=", 1800L)[1L],
    quick = "--quick" %in% commandArgs()
  )
}

# Each package's own sparse likelihood is a different function, so its estimates are also judged
# under a richer one that is common to all.
add_sparse_scores <- function(result, problem, limit, has_peers) {
  result$log_scores <- log_scores(result, problem$family)
  result$log_score <- mean(result$log_scores)
  if (has_peers) {
    problem$parameters <- result$parameters
    problem$sizes <- list(neighbors = 60, rank = 0)
    common <- run_worker("latentgp", problem, limit)
    result$common_log_likelihood <- c(common$log_likelihood, NA_real_)[1L]
  }
  result
}

# A dense fit that has taken well longer than a peer that did the job cannot be the fastest.
peer_limit <- function(earlier, problem, limit) {
  if (!is.null(problem$frame) || problem$sparse || !is.null(problem$new)) {
    return(limit)
  }
  done <- Filter(function(peer) compare_answers(earlier[[1L]], peer, problem)$counts, earlier[-1L])
  min(limit, ceiling(10 + 1.25 * vapply(done, `[[`, 0, "seconds")))
}

# One package on one job with the `blas`-th BLAS: timed now, read from --keep, or else not run.
package_result <- function(package, name, blas, problem, earlier, settings) {
  label <- c(name, package, if (blas > 1L) "second-blas", if (settings$quick) "quick")
  kept <- file.path(settings$keep, paste0(paste(label, collapse = "_"), ".rds"))
  if (!package %in% settings$only) {
    found <- !is.na(settings$keep) && file.exists(kept)
    return(if (found) c(readRDS(kept), kept = TRUE) else list(failure = "not run", skipped = TRUE))
  }
  message(paste(label, collapse = ", "))
  limit <- peer_limit(earlier, problem, settings$limit)
  budget <- if (settings$quick) 0 else 5
  result <- run_worker(package, problem, limit, budget, settings$libraries[blas])
  if (!is.null(result$held_out)) {
    has_peers <- any(jobs[[name]]$peers %in% settings$peers)
    result <- add_sparse_scores(result, problem, limit, has_peers)
  }
  if (!is.na(settings$keep)) saveRDS(result, kept)
  result
}

run_job <- function(name, settings) {
  problem <- jobs[[name]]$problem()
  if (settings$quick) problem <- shrink_problem(problem)
  results <- rep(list(list()), length(settings$libraries))
  for (package in c("latentgp", intersect(jobs[[name]]$peers, settings$peers))) {
    uses_our_blas <- !package %in% without_blas && !nzchar(other_rscript(package))
    for (i in seq_along(results)) {
      if (i == 1L || uses_our_blas) {
        result <- package_result(package, name, i, problem, results[[i]], settings)
      }
      results[[i]][[package]] <- result
    }
  }
  do.call(rbind, lapply(results, job_table, name = name, problem = problem))
}

settings <- read_settings()
if (!is_installed("latentgp")) stop("Install latentgp first.", call. = FALSE)
timed <- intersect(settings$peers, settings$only)
absent <- timed[!is_installed(timed)]
if (length(absent) > 0L) message("Not installed, so left out: ", toString(absent))
settings$peers <- setdiff(settings$peers, absent)
if (!is.na(settings$keep)) dir.create(settings$keep, showWarnings = FALSE, recursive = TRUE)

results <- NULL
for (name in settings$jobs) {
  rows <- tryCatch(run_job(name, settings), packageNotFoundError = function(error) {
    message(name, " is left out, because its data need the package ", error$package)
  })
  results <- rbind(results, rows)
  # Saved after every job, so that an interrupted run keeps what it has.
  if (!is.na(settings$output)) utils::write.csv(results, settings$output, row.names = FALSE)
}
if (is.null(results)) stop("No job could be run.", call. = FALSE)
writeLines(c(R.version.string, paste("Cores:", parallel::detectCores())))
for (table in split(results, paste(results$blas))) print_table(table)
quit(status = as.integer(any(!results$agrees, na.rm = TRUE)))
