package plot

// The three kinds of panel: lines over time, box plots and stacked bars.

import (
	"fmt"

	"github.com/wlsp2p/wlsp2p/testnet/experiments/lab"
)

// A Point is a value at a time.
type Point struct{ X, Y float64 }

// A Series is a line, or the area under one.
type Series struct {
	Color  string
	Filled bool
	Points []Point
}

// A Timeline is some series over the seconds of a trial.
type Timeline struct {
	Title, Unit string
	Log         bool
	Series      []Series
	Marks       []float64
	Bands       [][2]float64
	reach       Point // of its axes; see Alike
}

// Alike gives some timelines the same axes, which hold all their points.
func Alike(lines []Timeline) []Timeline {
	var reach Point
	for _, t := range lines {
		for _, s := range t.Series {
			for _, p := range s.Points {
				reach = Point{max(reach.X, p.X), max(reach.Y, p.Y)}
			}
		}
	}
	for i := range lines {
		lines[i].reach = reach
	}
	return lines
}

func (t Timeline) draw(c *canvas, a area) {
	heading(c, a, t.Title, t.Unit)
	a = area{a.left + 42, a.top + 28, a.right - 10, a.bottom - 26}
	x, y := newAxis(t.reach.X, 8, false, a.left, a.right), newAxis(t.reach.Y, 4, t.Log, a.bottom, a.top)
	x.cut(t.reach.X)
	for _, band := range t.Bands {
		c.rect(area{x.at(band[0]), a.top, x.at(band[1]), a.bottom}, fill("#f1f0e8"))
	}
	for _, tick := range y.ticks {
		c.line(a.left, y.at(tick), a.right, y.at(tick), stroke(rule))
		c.text(a.left-6, y.at(tick)+4, quiet+` font-size="11" text-anchor="end"`, fmt.Sprint(tick))
	}
	for i, tick := range x.ticks {
		label := fmt.Sprint(tick)
		if i == len(x.ticks)-1 {
			label += " s"
		}
		c.text(x.at(tick), a.bottom+15, quiet+` font-size="11" text-anchor="middle"`, label)
	}
	for _, mark := range t.Marks {
		c.line(x.at(mark), a.top, x.at(mark), a.bottom, stroke(Red)+` stroke-dasharray="4 3"`)
	}
	for _, s := range t.Series {
		var pixels []Point
		for _, p := range s.Points {
			pixels = append(pixels, Point{x.at(p.X), y.at(p.Y)})
		}
		if s.Filled {
			c.polyline(append(pixels, Point{pixels[len(pixels)-1].X, a.bottom}), fill(s.Color))
		} else {
			c.polyline(pixels, stroke(s.Color)+` fill="none" stroke-width="1.5" stroke-linejoin="round"`)
		}
	}
}

// BoxNote is the footnote of a figure with Boxes.
const BoxNote = "A box spans the middle half of the values, and its bar is the median. Whiskers reach the least and the most."

// Boxes are distributions, one below another.
type Boxes struct {
	Title, Unit string
	Log         bool
	names       []string
	boxes       []box
}

type box struct {
	color     string
	quartiles [5]float64
}

// Add appends a box, unless there are no values.
func (b *Boxes) Add(name, color string, values []float64) {
	if len(values) == 0 {
		return
	}
	added := box{color: color}
	for i := range added.quartiles {
		added.quartiles[i] = lab.Quantile(values, float64(i)/4)
	}
	b.names, b.boxes = append(b.names, name), append(b.boxes, added)
}

func (b Boxes) draw(c *canvas, a area) {
	heading(c, a, b.Title, b.Unit)
	var most float64
	for _, box := range b.boxes {
		most = max(most, box.quartiles[4])
	}
	x, ys := lanes(c, a, b.names, most, b.Log)
	for i, box := range b.boxes {
		y, q := ys[i], box.quartiles
		for n := range q {
			q[n] = x.at(q[n])
		}
		c.line(q[0], y, q[4], y, stroke(box.color))
		c.line(q[0], y-4, q[0], y+4, stroke(box.color))
		c.line(q[4], y-4, q[4], y+4, stroke(box.color))
		c.rect(area{q[1], y - 7, q[3], y + 7}, fill(box.color))
		c.line(q[2], y-9, q[2], y+9, stroke(Ink)+` stroke-width="2"`)
	}
}

// Bars are sums of named parts, one below another.
type Bars struct {
	Title, Unit string
	Bars        []Bar
}

// A Bar is one of Bars.
type Bar struct {
	Name  string
	Parts []Part
}

// A Part is a piece of a Bar, or an entry of a legend.
type Part struct {
	Name, Color string
	Size        float64
}

func (b Bars) draw(c *canvas, a area) {
	heading(c, a, b.Title, b.Unit)
	var names []string
	var most float64
	for _, bar := range b.Bars {
		var sum float64
		for _, p := range bar.Parts {
			sum += p.Size
		}
		names, most = append(names, bar.Name), max(most, sum)
	}
	x, ys := lanes(c, a, names, most, false)
	for i, bar := range b.Bars {
		var sum float64
		for _, p := range bar.Parts {
			if p.Size > 0 {
				c.rect(area{x.at(sum), ys[i] - 9, x.at(sum + p.Size), ys[i] + 9}, fill(p.Color)+" "+stroke("white"))
				c.text(x.at(sum+p.Size/2), ys[i]+4, `font-size="11" text-anchor="middle"`, p.Name)
				sum += p.Size
			}
		}
	}
}

// lanes draws an axis across an area, with names down its side, and returns the height of each.
func lanes(c *canvas, a area, names []string, most float64, log bool) (x axis, ys []float64) {
	a = area{a.left + 84, a.top + 26, a.right - 16, a.bottom - 32}
	x = newAxis(most, 10, log, a.left, a.right)
	for _, tick := range x.ticks {
		c.line(x.at(tick), a.top, x.at(tick), a.bottom, stroke(rule))
		c.text(x.at(tick), a.bottom+15, quiet+` font-size="11" text-anchor="middle"`, fmt.Sprint(tick))
	}
	for i, name := range names {
		ys = append(ys, a.top+(a.bottom-a.top)*(float64(i)+0.5)/float64(len(names)))
		c.text(a.left-10, ys[i]+4, `text-anchor="end"`, name)
	}
	return x, ys
}

func heading(c *canvas, a area, title, unit string) {
	c.text(a.left, a.top+15, `font-weight="bold"`, title)
	c.text(a.right-10, a.top+15, quiet+` font-size="11" text-anchor="end"`, unit)
}
