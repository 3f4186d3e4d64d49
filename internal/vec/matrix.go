package vec

// Matrix is a view of row-major storage: element (i, j) is Data[i*Stride+j].
// It converts to and from blas64.General.
type Matrix struct {
	Rows, Cols int
	Data       []float64
	Stride     int
}

// NewMatrix returns a matrix of zeros.
func NewMatrix(rows, cols int) Matrix { return View(rows, cols, make([]float64, rows*cols)) }

// View returns the first rows·cols elements of data as a matrix that shares them.
func View(rows, cols int, data []float64) Matrix {
	return Matrix{Rows: rows, Cols: cols, Data: data[:rows*cols], Stride: cols}
}

// At returns element (i, j).
func (a Matrix) At(i, j int) float64 { return a.Data[i*a.Stride+j] }

// Set sets element (i, j).
func (a Matrix) Set(i, j int, v float64) { a.Data[i*a.Stride+j] = v }

// Row returns row i, sharing its storage.
func (a Matrix) Row(i int) []float64 { return a.Data[i*a.Stride:][:a.Cols:a.Cols] }

// Slice returns rows [i0, i1) and columns [j0, j1), sharing their storage.
func (a Matrix) Slice(i0, i1, j0, j1 int) Matrix {
	if i0 == i1 || j0 == j1 {
		return Matrix{Rows: i1 - i0, Cols: j1 - j0}
	}
	return Matrix{Rows: i1 - i0, Cols: j1 - j0, Data: a.Data[i0*a.Stride+j0 : (i1-1)*a.Stride+j1], Stride: a.Stride}
}

// mustBe panics unless A has the given shape and the storage for it, which assembly takes on trust.
func (a *Matrix) mustBe(rows, cols int) {
	stored := rows == 0 || cols == 0 || a.Stride >= 0 && (rows-1)*a.Stride+cols <= len(a.Data)
	if rows < 0 || cols < 0 || a.Rows != rows || a.Cols != cols || !stored {
		panic("vec: matrix shapes do not agree")
	}
}

// Clone returns a contiguous copy.
func (a Matrix) Clone() Matrix {
	c := NewMatrix(a.Rows, a.Cols)
	for i := range a.Rows {
		copy(c.Row(i), a.Row(i))
	}
	return c
}

// Transposed returns a contiguous copy of Aᵀ.
func (a Matrix) Transposed() Matrix {
	t := NewMatrix(a.Cols, a.Rows)
	Transpose(t, a)
	return t
}

// Transpose sets T = Aᵀ, by bands of rows so that each cache line of T is written once.
func Transpose(t, a Matrix) {
	const band = 8
	for lo := 0; lo < a.Rows; lo += band {
		hi := min(lo+band, a.Rows)
		for j := range a.Cols {
			at := lo*a.Stride + j
			out := t.Data[j*t.Stride+lo : j*t.Stride+hi]
			for i := range out {
				out[i] = a.Data[at]
				at += a.Stride
			}
		}
	}
}

// RowDots sets dst[i] to the dot product of row i of A and row i of B.
// With B = A·S these are the quadratic forms aᵢᵀ·S·aᵢ.
func RowDots(dst []float64, a, b Matrix) {
	for i := range a.Rows {
		dst[i] = Dot(a.Row(i), b.Row(i))
	}
}

// ColumnDots sets dst[j] to the dot product of column j of A and column j of B.
// With B = A these are the squared norms of the columns.
func ColumnDots(dst []float64, a, b Matrix) {
	clear(dst)
	for i := range a.Rows {
		MulAdd(dst, a.Row(i), b.Row(i))
	}
}

// ColumnSquares sets dst[j] = shift + scale·Σᵢ aᵢⱼ².
func ColumnSquares(dst []float64, a Matrix, scale, shift float64) {
	Fill(dst, shift)
	for i := 1; i < a.Rows; i += 2 {
		addSquares(dst, scale, a.Row(i-1), a.Row(i))
	}
	if a.Rows%2 == 1 {
		addSquare(dst, scale, a.Row(a.Rows-1))
	}
}
