package dist

// Categorical has mass P[k] on state k.
type Categorical struct {
	P []float64 `json:"p"`
}

// Normal is N(Mean, SD²).
type Normal struct {
	Mean float64 `json:"mean"`
	SD   float64 `json:"sd"`
}

// LogNormal is the distribution of exp(x) for x ~ N(Mean, SD²).
type LogNormal struct {
	Mean float64 `json:"mean"`
	SD   float64 `json:"sd"`
}

// MVNormal is N(Mean, Covariance).
type MVNormal struct {
	Mean       []float64   `json:"mean"`
	Covariance [][]float64 `json:"covariance"`
}

// Gamma has density ∝ x^(Shape−1) exp(−Rate·x).
type Gamma struct {
	Shape float64 `json:"shape"`
	Rate  float64 `json:"rate"`
}

// Beta has density ∝ x^(A−1) (1−x)^(B−1).
type Beta struct {
	A float64 `json:"a"`
	B float64 `json:"b"`
}

// Dirichlet has density ∝ Π x_k^(Alpha[k]−1) on the simplex.
type Dirichlet struct {
	Alpha []float64 `json:"alpha"`
}

// Poisson has mean Rate.
type Poisson struct {
	Rate float64 `json:"rate"`
}

// Laplace has density ∝ exp(−|x − Mean|/Scale).
type Laplace struct {
	Mean  float64 `json:"mean"`
	Scale float64 `json:"scale"`
}

// StudentT is Mean + Scale·t for a t with DF degrees of freedom.
type StudentT struct {
	DF    float64 `json:"df"`
	Mean  float64 `json:"mean"`
	Scale float64 `json:"scale"`
}

// Wishart has mean DOF·Scale.
type Wishart struct {
	DOF   float64     `json:"dof"`
	Scale [][]float64 `json:"scale"`
}

// NormalWishart is Λ ~ Wishart(DOF, Scale) and μ ~ N(Mean, (MeanPrecision·Λ)⁻¹).
type NormalWishart struct {
	Mean          []float64   `json:"mean"`
	MeanPrecision float64     `json:"mean_precision"`
	DOF           float64     `json:"dof"`
	Scale         [][]float64 `json:"scale"`
}

// SpikeSlab is N(Mean, SD²) with probability Inclusion, and otherwise exactly 0.
type SpikeSlab struct {
	Inclusion float64 `json:"inclusion"`
	Mean      float64 `json:"mean"`
	SD        float64 `json:"sd"`
}

// Mixture draws from Components[k] with probability Weights[k].
type Mixture struct {
	Weights    []float64      `json:"weights"`
	Components []Distribution `json:"components"`
}

// Product is independent blocks, in the problem's variable order.
type Product struct {
	Factors []Distribution `json:"factors"`
}

// Draws is a sample, one draw a row. LogQ, if given, is the log density of each draw.
type Draws struct {
	X    [][]float64 `json:"x"`
	LogQ []float64   `json:"log_q,omitempty"`
}

// Tabulated is a density of no fixed shape, known by its logarithm at increasing nodes X.
// LogDensity need not be normalised.
type Tabulated struct {
	X          []float64 `json:"x"`
	LogDensity []float64 `json:"log_density"`
}

// Tree is a discrete distribution on a forest. Parents[i] is the parent of variable i, or −1
// for a root. Conditionals[i][a] is the distribution of variable i given its parent in state
// a; a root has one row.
type Tree struct {
	Parents      []int         `json:"parents"`
	Conditionals [][][]float64 `json:"conditionals"`
}
