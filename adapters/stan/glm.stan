// vibench's glm family. Every constant is kept, so that Stan's ELBO estimates the true one.
data {
  int<lower=1> n, d;
  matrix[n, d] x;
  vector[n] y;
  int<lower=1, upper=5> likelihood;   // logistic, probit, poisson, student_t, normal
  real<lower=0> df, scale;            // of a student_t likelihood
  int<lower=1, upper=3> prior;        // normal, student_t, flat
  real<lower=0> prior_df;
  vector[d] prior_mean, prior_scale;
  int<lower=1, upper=3> sigma_prior;  // half_cauchy, half_normal, flat
  real<lower=0> sigma_scale;
}
transformed data {
  array[likelihood <= 3 ? n : 0] int counts;
  for (i in 1 : size(counts)) {
    counts[i] = to_int(y[i]);
  }
}
parameters {
  vector[d] beta;
  vector<lower=0>[likelihood == 5] sigma;
}
model {
  if (prior == 1) {
    target += normal_lpdf(beta | prior_mean, prior_scale);
  } else if (prior == 2) {
    target += student_t_lpdf(beta | prior_df, 0, prior_scale);
  }
  if (sigma_prior == 1) {
    target += cauchy_lpdf(sigma | 0, sigma_scale) + log(2);
  } else if (sigma_prior == 2) {
    target += normal_lpdf(sigma | 0, sigma_scale) + log(2);
  }
  if (likelihood == 1) {
    target += bernoulli_logit_glm_lpmf(counts | x, 0, beta);
  } else if (likelihood == 2) {
    target += std_normal_lcdf((2 * y - 1) .* (x * beta) | );
  } else if (likelihood == 3) {
    target += poisson_log_glm_lpmf(counts | x, 0, beta);
  } else if (likelihood == 4) {
    target += student_t_lpdf(y | df, x * beta, scale);
  } else {
    target += normal_id_glm_lpdf(y | x, 0, beta, sigma[1]);
  }
}
