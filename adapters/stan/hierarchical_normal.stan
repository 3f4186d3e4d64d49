// vibench's hierarchical_normal family. Unless it is centred, theta stands for (θ − μ)/τ.
data {
  int<lower=1> n;
  vector[n] y, sigma;
  real<lower=0> mu_sd, tau_scale;
  int<lower=0, upper=1> centered;
}
parameters {
  real mu;
  real<lower=0> tau;
  vector[n] theta;
}
model {
  target += normal_lpdf(mu | 0, mu_sd);
  target += cauchy_lpdf(tau | 0, tau_scale) + log(2);
  if (centered) {
    target += normal_lpdf(theta | mu, tau);
    target += normal_lpdf(y | theta, sigma);
  } else {
    target += std_normal_lpdf(theta);
    target += normal_lpdf(y | mu + tau * theta, sigma);
  }
}
