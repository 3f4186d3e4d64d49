package main

import (
	"fmt"
	"math"
)

// expr is one float64 for each element: a vector, a scalar, the result of an operation, or a Go
// number. An expression that is held in a variable and used twice is computed once.
type expr any

type opcode int

const (
	opConstant opcode = iota
	opScalar
	opLoad
	opAdd
	opSub
	opMul
	opDiv
	opMax
	opMin
	opSqrt
	opFMA
	opAnd
	opOr
	opAddBits
	opSubBits
	opShiftLeft
	opShiftRight
	opChoose
	opLdexp
)

// node is a vertex of a kernel's expression graph.
type node struct {
	op       opcode
	args     []*node
	name     string   // of a parameter
	bits     uint64   // of a constant, the length of a shift, or the bytes that a load prefetches ahead
	relation relation // of a choice
	fallback *node    // the same value without AVX-512
}

// uniform reports whether the node has one value for all elements.
func (n *node) uniform() bool { return n.op == opConstant || n.op == opScalar }

// bits is a constant given by its IEEE 754 pattern.
type bits uint64

func lift(e expr) *node {
	switch e := e.(type) {
	case *node:
		return e
	case vector:
		return e.load
	case scalar:
		return &node{op: opScalar, name: string(e)}
	case bits:
		return &node{op: opConstant, bits: uint64(e)}
	case float64:
		return lift(bits(math.Float64bits(e)))
	case int:
		return lift(float64(e))
	}
	panic(fmt.Sprintf("a %T is not an expression", e))
}

func apply(op opcode, args ...expr) *node {
	n := &node{op: op}
	for _, arg := range args {
		n.args = append(n.args, lift(arg))
	}
	return n
}

func add(a, b expr) expr { return apply(opAdd, a, b) }
func sub(a, b expr) expr { return apply(opSub, a, b) }
func mul(a, b expr) expr { return apply(opMul, a, b) }
func div(a, b expr) expr { return apply(opDiv, a, b) }
func sqrt(a expr) expr   { return apply(opSqrt, a) }

// fma is a·b + c, rounded once.
func fma(a, b, c expr) expr { return apply(opFMA, a, b, c) }

// larger and smaller give b if either argument is NaN.
func larger(a, b expr) expr  { return apply(opMax, a, b) }
func smaller(a, b expr) expr { return apply(opMin, a, b) }

// These treat their arguments as 64-bit unsigned integers.
func and(a, b expr) expr     { return apply(opAnd, a, b) }
func or(a, b expr) expr      { return apply(opOr, a, b) }
func addBits(a, b expr) expr { return apply(opAddBits, a, b) }
func subBits(a, b expr) expr { return apply(opSubBits, a, b) }

func shiftLeft(a expr, by uint64) expr {
	return &node{op: opShiftLeft, args: []*node{lift(a)}, bits: by}
}

func shiftRight(a expr, by uint64) expr {
	return &node{op: opShiftRight, args: []*node{lift(a)}, bits: by}
}

const signBit bits = 1 << 63

func abs(a expr) expr { return and(a, ^signBit) }

// relation is a comparison, as Go writes it and as VCMPPD numbers it.
type relation struct {
	symbol    string
	predicate uint8
}

// condition is false where either side is NaN.
type condition struct {
	relation relation
	a, b     expr
}

func less(a, b expr) condition  { return condition{relation{"<", 0x11}, a, b} }
func equal(a, b expr) condition { return condition{relation{"==", 0x00}, a, b} }

// choose computes both branches, so the one not chosen may be NaN or infinite.
func choose(c condition, then, otherwise expr) expr {
	n := apply(opChoose, c.a, c.b, then, otherwise)
	n.relation = c.relation
	return n
}

// polynomial is c₀ + c₁x + c₂x² + …, by Horner's rule.
func polynomial(x expr, c ...float64) expr {
	if len(c) == 1 {
		return c[0]
	}
	return fma(polynomial(x, c[1:]...), x, c[0])
}

// program is an expression graph in the order of evaluation.
type program struct {
	steps []*node
	roots []*node
	uses  map[*node]int // as an argument or a root
}

// schedule orders a copy of the graph under roots. Loads and then uniform values come just before
// their use, so that they hold no register for long.
func schedule(roots []*node, avx512 bool) program {
	p := program{uses: map[*node]int{}}
	copies := map[*node]*node{}
	var visit func(*node) *node
	visit = func(n *node) *node {
		if n.fallback != nil && !avx512 {
			n = n.fallback
		}
		if copies[n] == nil {
			c := *n
			c.args = make([]*node, len(n.args))
			for turn := range 3 {
				for i, arg := range n.args {
					if turn == map[opcode]int{opLoad: 1, opScalar: 2, opConstant: 2}[arg.op] {
						c.args[i] = visit(arg)
					}
				}
			}
			copies[n] = &c
			p.steps = append(p.steps, &c)
		}
		p.uses[copies[n]]++
		return copies[n]
	}
	for _, root := range roots {
		p.roots = append(p.roots, visit(root))
	}
	return p
}
