package vec

import "sync"

// Products are cut into blocks by their shapes alone, so that every path rounds alike.
const (
	panelSize  = 4096 // elements of B that stay in the first-level cache
	panelDepth = 128  // rows of B in a panel, at most
	bandRows   = 192  // rows of A that stay in the second-level cache
	dotDepth   = 512  // length of the pieces of a long dot product
)

// buffers holds scratch space between calls.
var buffers = sync.Pool{New: func() any { return new([]float64) }}

// borrow returns a matrix of unspecified contents, and the buffer to put back in buffers.
func borrow(rows, cols int) (Matrix, *[]float64) {
	buffer := buffers.Get().(*[]float64)
	if len(*buffer) < rows*cols {
		*buffer = make([]float64, rows*cols)
	}
	return View(rows, cols, *buffer), buffer
}

// Gemv sets y = A·x.
func Gemv(y []float64, a Matrix, x []float64) {
	GemmNT(View(a.Rows, 1, y), 1, a, View(1, a.Cols, x), 0)
}

// GemvT sets y = Aᵀ·x.
func GemvT(y []float64, a Matrix, x []float64) {
	Gemm(View(1, a.Cols, y), 1, View(1, a.Rows, x), a, 0)
}

// Gemm sets C = α·A·B + β·C. With β = 0 the old C is not read. C must not overlap A or B.
func Gemm(c Matrix, alpha float64, a, b Matrix, beta float64) {
	a.mustBe(c.Rows, b.Rows)
	multiply(c, alpha, operand{a.Data, a.Stride, 1}, b, beta)
}

// GemmTN sets C = α·Aᵀ·B + β·C, as Gemm does.
func GemmTN(c Matrix, alpha float64, a, b Matrix, beta float64) {
	a.mustBe(b.Rows, c.Rows)
	multiply(c, alpha, operand{a.Data, 1, a.Stride}, b, beta)
}

// GemmNT sets C = α·A·Bᵀ + β·C, as Gemm does.
func GemmNT(c Matrix, alpha float64, a, b Matrix, beta float64) {
	depth := a.Cols
	a.mustBe(c.Rows, depth)
	b.mustBe(c.Cols, depth)
	// Dot products cost a horizontal sum for each element of C; the other way transposes B.
	if c.Cols >= 4 && depth < 3*c.Rows {
		transposed, buffer := borrow(depth, c.Cols)
		Transpose(transposed, b)
		Gemm(c, alpha, a, transposed, beta)
		buffers.Put(buffer)
		return
	}
	if nothingToMultiply(c, depth, beta) {
		return
	}
	piece := dotDepth
	if c.Cols == 1 { // A is read once, so there is nothing to keep in cache
		piece = depth
	}
	for p := 0; p < depth; p += piece {
		end := min(p+piece, depth)
		dotBlock(c, alpha, a.Slice(0, a.Rows, p, end), b.Slice(0, b.Rows, p, end), beta)
		beta = 1
	}
}

func multiply(c Matrix, alpha float64, a operand, b Matrix, beta float64) {
	b.mustBe(b.Rows, c.Cols)
	if nothingToMultiply(c, b.Rows, beta) {
		return
	}
	depth := min(b.Rows, panelDepth)
	if c.Rows <= 2 && c.Cols > panelDepth { // B is read once: go along a few rows, as memory likes
		depth = min(depth, 8)
	}
	width := panelSize / depth &^ (wide - 1)
	for p := 0; p < b.Rows; p += depth {
		for i := 0; i < c.Rows; i += bandRows {
			for j := 0; j < c.Cols; j += width {
				right := min(j+width, c.Cols)
				block := c.Slice(i, min(i+bandRows, c.Rows), j, right)
				multiplyBlock(block, alpha, a.from(i, p), b.Slice(p, min(p+depth, b.Rows), j, right), beta)
			}
		}
		beta = 1
	}
}

// nothingToMultiply reports whether a product has no terms, and if so sets C = β·C.
func nothingToMultiply(c Matrix, depth int, beta float64) bool {
	c.mustBe(c.Rows, c.Cols)
	if c.Rows == 0 || c.Cols == 0 {
		return true
	}
	for i := 0; depth == 0 && i < c.Rows; i++ {
		for j, old := range c.Row(i) {
			c.Set(i, j, combine(1, 0, beta, old))
		}
	}
	return depth == 0
}
