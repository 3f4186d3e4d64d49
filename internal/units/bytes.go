// Package units reads and writes quantities as people do.
package units

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
)

// Bytes is an amount of memory, written as "512MB" or "4GiB". It serves as a flag and in JSON.
type Bytes int64

// Set reads a positive amount.
func (b *Bytes) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || n == 0 || n > math.MaxInt64 {
		return fmt.Errorf("want an amount of memory such as 512MB or 4GiB, got %.40q", text)
	}
	*b = Bytes(n)
	return nil
}

// UnmarshalText is Set.
func (b *Bytes) UnmarshalText(text []byte) error { return b.Set(string(text)) }

func (b Bytes) String() string { return humanize.IBytes(uint64(b)) }

// Type names the value in a flag's help.
func (Bytes) Type() string { return "size" }
