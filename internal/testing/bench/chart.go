//go:build unix

package main

import (
	"fmt"
	"strings"
)

// renderChart returns an SVG with a bar for each method's throughput.
func renderChart(samples []sample, rows int) []byte {
	const left, maxBarWidth, rowHeight = 250, 400, 30
	computeRate := func(s sample) float64 { return float64(rows) / 1e6 / s.wallTime.Seconds() }
	var best float64
	for _, s := range samples {
		best = max(best, computeRate(s))
	}
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="720" height="%d" font-family="sans-serif" font-size="14">
<rect width="100%%" height="100%%" fill="white"/>
<text x="%d" y="24" font-weight="bold">Orders: million rows a second</text>
`, 50+rowHeight*len(samples), left)
	for i, s := range samples {
		y, width, colour := 40+rowHeight*i, int(maxBarWidth*computeRate(s)/best), "#a8b0b8"
		if strings.HasPrefix(s.name, "chsink") {
			colour = "#1f6feb"
		}
		svg = fmt.Appendf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%d" height="22" fill="%s"/><text x="%d" y="%[2]d">%.2[9]f</text>`+"\n",
			left-10, y+16, s.name, left, y, width, colour, left+width+8, computeRate(s))
	}
	return append(svg, "</svg>\n"...)
}
