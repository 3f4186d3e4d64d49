package vec

import "math"

// operand is the left factor of a product: element (i, p) is data[i*stride+p*step].
type operand struct {
	data         []float64
	stride, step int
}

func (a operand) from(i, p int) operand {
	return operand{a.data[i*a.stride+p*a.step:], a.stride, a.step}
}

// multiplyBlock sets C = α·A·B + β·C for a block that is not empty. Each element is one chain of
// fused multiply-adds, so the shape of a path's tiles does not show in the result.
func multiplyBlock(c Matrix, alpha float64, a operand, b Matrix, beta float64) {
	if !hasAssembly || active == pathPortable {
		multiplyBlockPortable(c, alpha, a, b, beta)
		return
	}
	for i := 0; i < c.Rows; {
		rows := stripRows[min(c.Rows-i, len(stripRows)-1)]
		c0, a0, b0 := &c.Data[i*c.Stride], &a.data[i*a.stride], &b.Data[0]
		strip(rows, c0, a0, b0, c.Stride, a.stride, a.step, b.Stride, c.Cols, b.Rows, alpha, beta)
		i += rows
	}
}

// stripRows gives the height of the next strip by the rows that are left. Low strips leave the
// multipliers idle, so eight rows go as 4 + 4.
var stripRows = [...]int{1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 6, 7: 6, 8: 4, 9: 6}

func multiplyBlockPortable(c Matrix, alpha float64, a operand, b Matrix, beta float64) {
	for i := range c.Rows {
		row, j := c.Row(i), 0
		for ; j+4 <= len(row); j += 4 {
			var s0, s1, s2, s3 float64
			for p := range b.Rows {
				factor, from := a.data[i*a.stride+p*a.step], b.Data[p*b.Stride+j:][:4]
				s0, s1 = math.FMA(factor, from[0], s0), math.FMA(factor, from[1], s1)
				s2, s3 = math.FMA(factor, from[2], s2), math.FMA(factor, from[3], s3)
			}
			for t, s := range [...]float64{s0, s1, s2, s3} {
				row[j+t] = combine(alpha, s, beta, row[j+t])
			}
		}
		for ; j < len(row); j++ {
			s := 0.0
			for p := range b.Rows {
				s = math.FMA(a.data[i*a.stride+p*a.step], b.At(p, j), s)
			}
			row[j] = combine(alpha, s, beta, row[j])
		}
	}
}

// dotBlock sets C = α·A·Bᵀ + β·C for a block that is not empty, each element as a dot product.
func dotBlock(c Matrix, alpha float64, a, b Matrix, beta float64) {
	for j := 0; j < c.Cols; j++ {
		c0, a0, b0 := &c.Data[j], &a.Data[0], &b.Data[j*b.Stride]
		switch {
		case hasAssembly && active == pathAVX512 && j+4 <= c.Cols:
			dots4AVX512(c0, a0, b0, c.Stride, a.Stride, b.Stride, c.Rows, a.Cols, alpha, beta)
			j += 3
		case hasAssembly && active == pathAVX512:
			dots1AVX512(c0, a0, b0, c.Stride, a.Stride, b.Stride, c.Rows, a.Cols, alpha, beta)
		case hasAssembly && active == pathAVX2:
			dots1AVX2(c0, a0, b0, c.Stride, a.Stride, b.Stride, c.Rows, a.Cols, alpha, beta)
		default:
			for i := range c.Rows {
				c.Set(i, j, combine(alpha, narrowDot(a.Row(i), b.Row(j)), beta, c.At(i, j)))
			}
		}
	}
}

func narrowDot(x, y []float64) float64 {
	var partial lanes
	for i, v := range x {
		partial[i%narrow] = math.FMA(v, y[i], partial[i%narrow])
	}
	return partial.sum(0)
}

// combine returns α·sum + β·old, ignoring old when β = 0.
func combine(alpha, sum, beta, old float64) float64 {
	if beta == 0 {
		return float64(alpha * sum)
	}
	return math.FMA(beta, old, alpha*sum)
}
