# A folder that stands for the root of a machine, with the given lines in the given files.
mock_root <- function(...) {
  root <- tempfile()
  files <- list(...)
  for (name in names(files)) {
    dir.create(dirname(file.path(root, name)), FALSE, TRUE)
    writeLines(files[[name]], file.path(root, name))
  }
  root
}

unified_mount <- "30 24 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate"

test_that("a container's limits on memory and processors are the defaults", {
  roots <- c(
    none = mock_root(),
    unlimited = mock_root(
      "proc/self/cgroup" = "0::/", "proc/self/mountinfo" = unified_mount,
      "sys/fs/cgroup/memory.max" = "max", "sys/fs/cgroup/cpu.max" = "max 100000"
    ),
    docker = mock_root(
      "proc/self/cgroup" = "0::/",
      "proc/self/mountinfo" = c("1 0 8:1 / / rw - ext4 a rw", unified_mount),
      "sys/fs/cgroup/memory.max" = "100000000", "sys/fs/cgroup/cpu.max" = "50000 100000"
    ),
    # The limit is on the job, above the process's own group.
    batch = mock_root(
      "proc/self/cgroup" = "0::/jobs/7/step", "proc/self/mountinfo" = unified_mount,
      "sys/fs/cgroup/jobs/7/step/memory.max" = "max", "sys/fs/cgroup/jobs/7/memory.max" = "2000000",
      "sys/fs/cgroup/jobs/8/memory.max" = "1000", "sys/fs/cgroup/jobs/cpu.max" = "150000 100000"
    ),
    # Only the container's own part of each hierarchy is mounted.
    version_1 = mock_root(
      "proc/self/cgroup" = c("4:memory:/docker/a", "3:cpu,cpuacct:/docker/a", "2:pids:/docker/a/b"),
      "proc/self/mountinfo" = c(
        "40 36 0:36 /docker/a /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory",
        "41 36 0:37 /docker/a /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct"
      ),
      "sys/fs/cgroup/memory/memory.limit_in_bytes" = "300000000",
      "sys/fs/cgroup/memory/b/memory.limit_in_bytes" = "1000",
      "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us" = "100000",
      "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us" = "100000"
    ),
    damaged = mock_root(
      "proc/self/cgroup" = c("", "0::/"), "proc/self/mountinfo" = c("?", unified_mount),
      "sys/fs/cgroup/memory.max" = character(), "sys/fs/cgroup/cpu.max" = "-1 100000"
    )
  )
  on.exit(unlink(roots, recursive = TRUE))
  found <- with_variables(c(OMP_NUM_THREADS = NA), in_fresh_process(roots = roots, {
    inside <- asNamespace("latentgp")
    limits <- sapply(roots, function(root) {
      inside$obey_container(root)
      c(memory = inside$memory_limit(), threads = .Call(inside$ffi_thread_count))
    })
    inside$obey_container(roots[["docker"]])
    options(latentgp.threads = 2L)
    list(
      limits = limits, asked = .Call(inside$ffi_thread_count),
      error = tryCatch(fit_gp(1:3000, 1:3000, rbf_kernel(), 1), error = identity)
    )
  }))
  machine <- found$limits[, "none"]
  expect_equal(
    found$limits,
    cbind(machine, machine, c(1e8, 1), c(2e6, min(2, machine[2L])), c(3e8, 1), machine),
    ignore_attr = TRUE
  )
  expect_identical(found$asked, 2L)
  expect_s3_class(found$error, "gaussianprocesses_memory_error")
})

test_that("under OMP_PROC_BIND the package's threads are not tied to R's processor", {
  skip_if_not(file.exists("/proc/self/task"), "threads are listed in Linux's /proc")
  library <- getLoadedDLLs()$latentgp[["path"]]
  calls <- grepRaw("omp_get_max_threads", readBin(library, "raw", file.size(library)), fixed = TRUE)
  skip_if(length(calls) == 0L, "only a build with OpenMP knows its places")
  processors <- function(status) grep("^Cpus_allowed_list", readLines(status), value = TRUE)
  environment(processors) <- baseenv()
  variables <- c(OMP_PROC_BIND = "true", OMP_NUM_THREADS = "1", OPENBLAS_NUM_THREADS = "1")
  workers <- with_variables(variables, in_fresh_process(processors = processors, {
    before <- dir("/proc/self/task", full.names = TRUE)
    options(latentgp.threads = 2L)
    evaluate_kernel(rbf_kernel(), 1:1000)
    started <- setdiff(dir("/proc/self/task", full.names = TRUE), before)
    vapply(file.path(started, "status"), processors, "", USE.NAMES = FALSE)
  }))
  expect_identical(workers, processors("/proc/self/status"))
})

test_that("a factor with thousands of levels is refused by name under a cap on memory", {
  skip_if_not(file.exists("/proc/self/status"), "only Linux enforces `ulimit -v`")
  skip_if(nzchar(Sys.getenv("LD_PRELOAD")), "memory checkers reserve address space")
  errors <- in_fresh_process(kilobytes = 2e6, lapply(c(8000L, 20000L, 80000L), function(n) {
    d <- data.frame(y = sin(seq_len(n)), shop = gl(4000L, 1L, n))
    tryCatch(latentgp(y ~ shop, d), error = identity)
  }))
  for (error in errors) {
    expect_s3_class(error, "gaussianprocesses_memory_error")
    expect_match(conditionMessage(error), "`shop` has the most")
  }
})

test_that("fits and their predictions do not depend on the number of threads", {
  set.seed(1)
  n <- 600L
  d <- data.frame(x = runif(n), z = runif(n), t = rexp(n), g = factor(sample(30L, n, TRUE)))
  link <- with(d, sin(6 * x) + cos(5 * z) + sin(2 * t) + rnorm(30L, sd = 0.7)[g])
  d$y <- link + rnorm(n, sd = 0.5)
  d$count <- rnbinom(n, mu = exp(link), size = 3)
  d$hit <- runif(n) < plogis(link)
  d$class <- cut(link + rlogis(n), 3L)
  new <- transform(d, x = runif(n), z = runif(n))
  calls <- alist(
    latentgp(y ~ gp(x, z) + (1 | g), d[1:300, ], approximation = "dense"),
    latentgp(y ~ gp(x, z) + gp(t) + (1 | g), d, approximation = "sparse"),
    latentgp(count ~ gp(x, z), d, "negative_binomial", approximation = "sparse"),
    latentgp(hit ~ gp(x, z), d[1:200, ], binomial()),
    latentgp(class ~ gp(x, z), d[1:150, ])
  )
  results <- function(call, threads) {
    before <- options(latentgp.threads = threads)
    on.exit(options(before))
    fit <- eval(call)
    list(logLik(fit), coef(fit), vcov(fit), predict(fit, new, type = "response", se.fit = TRUE))
  }
  for (call in calls) {
    alone <- results(call, 1L)
    # Sums may be split differently, and a search carries that rounding into its last step.
    for (threads in c(2L, 5L)) {
      expect_equal(results(call, threads), alone, tolerance = 1e-6, label = deparse1(call))
    }
  }
})
