# Enumerates every submodel of a CSV whose first column is the response, under the prior g = n.
# Prints BMS's version, the wall and CPU seconds, and the inclusion probabilities.
data <- read.csv(commandArgs(trailingOnly = TRUE)[1], header = FALSE)
time <- system.time(
  fit <- BMS::bms(data, mcmc = "enumerate", g = "UIP", mprior = "uniform", nmodel = 0, g.stats = FALSE, user.int = FALSE)
)
inclusion <- coef(fit, order.by.pip = FALSE)[, "PIP"]
cat(format(packageVersion("BMS")), time[["elapsed"]], time[["user.self"]] + time[["sys.self"]], sprintf("%.17g", inclusion))
