// Package plot lays panels out in rows, and writes them as SVG.
package plot

import (
	"bytes"
	"fmt"
	"html"
	"math"
	"slices"
)

const (
	figureWidth = 960
	margin      = 20

	faint, rule = "#59636e", "#e1e4e8"
)

// These stay apart for readers who are colour-blind.
const (
	Ink    = "#1f2328"
	Blue   = "#0072b2"
	Orange = "#e69f00"
	Green  = "#009e73"
	Pink   = "#cc79a7"
	Sky    = "#56b4e9"
	Grey   = "#8a8f98"
	Red    = "#d55e00"
)

// A Figure is rows of panels.
type Figure struct {
	Title, Note, Footnote string
	Legend                []Part
	rows                  []panelRow
}

type panelRow struct {
	height float64
	panels []panel
}

// A panel draws itself within an area.
type panel interface{ draw(*canvas, area) }

type area struct{ left, top, right, bottom float64 }

// Add appends a row of so many pixels.
func (f *Figure) Add(height float64, panels ...panel) {
	f.rows = append(f.rows, panelRow{height, panels})
}

// SVG draws the figure.
func (f Figure) SVG() []byte {
	c := &canvas{}
	c.text(margin, 30, `font-size="18" font-weight="bold"`, f.Title)
	c.text(margin, 50, quiet, f.Note)
	y := 64.0
	if len(f.Legend) > 0 {
		for i, p := range f.Legend {
			x := margin + 150*float64(i)
			c.rect(area{x, y, x + 12, y + 12}, fill(p.Color))
			c.text(x+17, y+10, "", p.Name)
		}
		y += 24
	}
	for _, r := range f.rows {
		width := (figureWidth - margin) / float64(len(r.panels))
		for i, p := range r.panels {
			left := margin + width*float64(i)
			p.draw(c, area{left, y, left + width - margin, y + r.height})
		}
		y += r.height
	}
	if f.Footnote != "" {
		c.text(margin, y+10, quiet, f.Footnote)
		y += 14
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%g" viewBox="0 0 %[1]d %[2]g" font-family="sans-serif" font-size="12" fill=%q>
<title>%s</title>
<rect width="100%%" height="100%%" fill="white"/>
%s</svg>
`, figureWidth, y+margin/2, Ink, html.EscapeString(f.Title), c)
}

// A canvas collects SVG elements. A style is some of their attributes.
type canvas struct{ bytes.Buffer }

const quiet = `fill="` + faint + `"`

func fill(color string) string   { return fmt.Sprintf("fill=%q", color) }
func stroke(color string) string { return fmt.Sprintf("stroke=%q", color) }

func (c *canvas) text(x, y float64, style, text string) {
	fmt.Fprintf(c, "<text x=\"%.1f\" y=\"%.1f\" %s>%s</text>\n", x, y, style, html.EscapeString(text))
}

func (c *canvas) line(x1, y1, x2, y2 float64, style string) {
	fmt.Fprintf(c, "<path d=\"M%.1f %.1fL%.1f %.1f\" %s/>\n", x1, y1, x2, y2, style)
}

func (c *canvas) rect(a area, style string) {
	fmt.Fprintf(c, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" %s/>\n", a.left, a.top, a.right-a.left, a.bottom-a.top, style)
}

func (c *canvas) polyline(points []Point, style string) {
	c.WriteString(`<polyline points="`)
	for _, p := range points {
		fmt.Fprintf(c, "%.1f,%.1f ", p.X, p.Y)
	}
	fmt.Fprintf(c, "\" %s/>\n", style)
}

// An axis maps values to pixels. It starts at 0, or at 1 if it is logarithmic.
type axis struct {
	ticks    []float64
	end      float64
	log      bool
	from, to float64
}

// newAxis returns one that reaches a value, in so many round steps at most. They are whole numbers.
func newAxis(most float64, steps int, log bool, from, to float64) axis {
	a := axis{log: log, from: from, to: to}
	if log {
		for n := range int(math.Ceil(math.Log10(max(most, 10)))) + 1 {
			a.ticks = append(a.ticks, math.Pow10(n))
		}
		a.end = slices.Max(a.ticks)
		return a
	}
	step := 1.0
	for n := 0; step*float64(steps) < most; n++ {
		step *= []float64{2, 2.5, 2}[n%3]
	}
	for n := range int(math.Ceil(max(most, 1)/step)) + 1 {
		a.ticks = append(a.ticks, float64(n)*step)
	}
	a.end = slices.Max(a.ticks)
	return a
}

// cut ends an axis at a value, and not at the round one after it.
func (a *axis) cut(end float64) {
	a.end = max(end, 1)
	a.ticks = slices.DeleteFunc(a.ticks, func(tick float64) bool { return tick > a.end })
}

func (a axis) at(value float64) float64 {
	end := a.end
	if a.log {
		value, end = math.Log(max(value, 1)), math.Log(end)
	}
	return a.from + (a.to-a.from)*value/end
}
