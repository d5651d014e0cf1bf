package main

// The three kinds of panel: lines over time, box plots and stacked bars.

import (
	"fmt"

	"github.com/wlsp2p/wlsp2p/testnet/experiments/lab"
)

type point struct{ x, y float64 }

type series struct {
	color  string
	filled bool
	points []point
}

// A timeline is some series over the seconds of a trial.
type timeline struct {
	title, unit string
	log         bool
	series      []series
	marks       []float64
	bands       [][2]float64
	reach       point // of its axes; see alike
}

// alike gives some timelines the same axes, which hold all their points.
func alike(lines []timeline) []timeline {
	var reach point
	for _, t := range lines {
		for _, s := range t.series {
			for _, p := range s.points {
				reach = point{max(reach.x, p.x), max(reach.y, p.y)}
			}
		}
	}
	for i := range lines {
		lines[i].reach = reach
	}
	return lines
}

func (t timeline) draw(c *canvas, a area) {
	heading(c, a, t.title, t.unit)
	a = area{a.left + 42, a.top + 28, a.right - 10, a.bottom - 26}
	x, y := newAxis(t.reach.x, 8, false, a.left, a.right), newAxis(t.reach.y, 4, t.log, a.bottom, a.top)
	x.cut(t.reach.x)
	for _, band := range t.bands {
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
	for _, mark := range t.marks {
		c.line(x.at(mark), a.top, x.at(mark), a.bottom, stroke(red)+` stroke-dasharray="4 3"`)
	}
	for _, s := range t.series {
		var pixels []point
		for _, p := range s.points {
			pixels = append(pixels, point{x.at(p.x), y.at(p.y)})
		}
		if s.filled {
			c.polyline(append(pixels, point{pixels[len(pixels)-1].x, a.bottom}), fill(s.color))
		} else {
			c.polyline(pixels, stroke(s.color)+` fill="none" stroke-width="1.5" stroke-linejoin="round"`)
		}
	}
}

const boxNote = "A box spans the middle half of the values, and its bar is the median. Whiskers reach the least and the most."

// boxes are distributions, one below another.
type boxes struct {
	title, unit string
	log         bool
	names       []string
	boxes       []box
}

type box struct {
	color     string
	quartiles [5]float64
}

func (b *boxes) add(name, color string, values []float64) {
	if len(values) == 0 {
		return
	}
	added := box{color: color}
	for i := range added.quartiles {
		added.quartiles[i] = lab.Quantile(values, float64(i)/4)
	}
	b.names, b.boxes = append(b.names, name), append(b.boxes, added)
}

func (b boxes) draw(c *canvas, a area) {
	heading(c, a, b.title, b.unit)
	var most float64
	for _, box := range b.boxes {
		most = max(most, box.quartiles[4])
	}
	x, ys := lanes(c, a, b.names, most, b.log)
	for i, box := range b.boxes {
		y, q := ys[i], box.quartiles
		for n := range q {
			q[n] = x.at(q[n])
		}
		c.line(q[0], y, q[4], y, stroke(box.color))
		c.line(q[0], y-4, q[0], y+4, stroke(box.color))
		c.line(q[4], y-4, q[4], y+4, stroke(box.color))
		c.rect(area{q[1], y - 7, q[3], y + 7}, fill(box.color))
		c.line(q[2], y-9, q[2], y+9, stroke(ink)+` stroke-width="2"`)
	}
}

// bars are sums of named parts, one below another.
type bars struct {
	title, unit string
	bars        []bar
}

type bar struct {
	name  string
	parts []part
}

type part struct {
	name, color string
	size        float64
}

func (b bars) draw(c *canvas, a area) {
	heading(c, a, b.title, b.unit)
	var names []string
	var most float64
	for _, bar := range b.bars {
		var sum float64
		for _, p := range bar.parts {
			sum += p.size
		}
		names, most = append(names, bar.name), max(most, sum)
	}
	x, ys := lanes(c, a, names, most, false)
	for i, bar := range b.bars {
		var sum float64
		for _, p := range bar.parts {
			if p.size > 0 {
				c.rect(area{x.at(sum), ys[i] - 9, x.at(sum + p.size), ys[i] + 9}, fill(p.color)+" "+stroke("white"))
				c.text(x.at(sum+p.size/2), ys[i]+4, `font-size="11" text-anchor="middle"`, p.name)
				sum += p.size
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
