//go:build bench

package main

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"os"
	"regexp"
	"time"
)

// standingRow matches the name and the median in a row that print wrote for an entrant that lost nothing.
var standingRow = regexp.MustCompile("(?m)^[|] `(.+?)` [|] [0-9]+ of [0-9]+ [|] ([0-9.]+) s [|][^|]*[|] 0 of ")

// draw works from the printed tables, so that a page and its chart cannot differ.
func draw(tables string) error {
	medians := standings{}
	for _, row := range standingRow.FindAllStringSubmatch(tables, -1) {
		took, err := time.ParseDuration(row[2] + "s")
		if err != nil {
			return err
		}
		medians[row[1]] = took
	}
	verdicts := medians.compare(charted)
	if len(verdicts) == 0 {
		return errors.New("the file has no comparison to draw: put the table of entrants that `make bench` prints in it")
	}
	return os.WriteFile(*chartFile, chart(verdicts), 0o644)
}

// chart draws each comparison as two bars on one scale. It has a background of its own, to be legible on any page.
func chart(verdicts []verdict) []byte {
	const width, top, rowHeight, barsFrom, longestBar = 760, 44, 72, 150, 530
	var longest time.Duration
	for _, v := range verdicts {
		longest = max(longest, v.ourTime, v.rivalTime)
	}
	var svg bytes.Buffer
	text := func(x float64, y int, weight, words string) {
		fmt.Fprintf(&svg, `<text x="%.0f" y="%d" font-weight="%s">%s</text>`+"\n", x, y, weight, html.EscapeString(words))
	}
	bar := func(y int, who, colour string, took time.Duration) {
		length := longestBar * took.Seconds() / longest.Seconds()
		text(16, y+13, "normal", who)
		fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%.1f" height="17" fill="%s"/>`+"\n", barsFrom, y, length, colour)
		text(barsFrom+length+6, y+13, "normal", seconds(took))
	}
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="13" fill="#1f2328">`+"\n",
		width, top+rowHeight*len(verdicts))
	svg.WriteString(`<rect width="100%" height="100%" fill="#fff"/>` + "\n")
	text(16, 24, "normal", "Median time to roll six nodes with no failed request. The DaemonSet takes one node at a time. Shorter is better.")
	for i, v := range verdicts {
		y := top + i*rowHeight
		text(16, y+12, "bold", fmt.Sprintf("%s: %.2f times as fast", v.title, v.ratio()))
		bar(y+20, "IngressDaemonSet", "#0969da", v.ourTime)
		bar(y+40, "DaemonSet", "#8c959f", v.rivalTime)
	}
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}
