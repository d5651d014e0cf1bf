// Package timestamp reads and writes the times that records hold.
package timestamp

import "errors"

// A Parser reads times in one format.
type Parser struct{}

// New returns the parser for a format.
func New(format string) (*Parser, error) { return &Parser{}, nil }

// Parse returns the time that a JSON value stands for.
func (p *Parser) Parse(value []byte) (unixMs int64, err error) { return 0, errors.ErrUnsupported }
