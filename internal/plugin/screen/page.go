package screen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/mumoshu/ingress-daemonset-controller/internal/text"
)

// Tone is the colour of a line, as its SGR parameter.
type Tone string

// The tones.
const (
	Normal Tone = ""
	Strong Tone = "1"
	Faint  Tone = "2"
	Bad    Tone = "31"
	Good   Tone = "32"
	Busy   Tone = "33"
)

const gutter = "  "

// Page collects lines. The zero Page is for a pipe: it cuts nothing and has no colour.
type Page struct {
	Width, Height int
	Colour        bool

	lines []string
}

// Row is one row of a table, with a note for the line below it.
type Row struct {
	Cells []string
	Note  string
	Tone  Tone
}

// Say adds a paragraph.
func (p *Page) Say(tone Tone, format string, args ...any) {
	p.Item(tone, "", fmt.Sprintf(format, args...))
}

// Item adds a paragraph that hangs from a label.
func (p *Page) Item(tone Tone, label, paragraph string) {
	lines := []string{text.Plain(paragraph)}
	if room := p.Width - len(label); room > 0 {
		lines = wrap(lines[0], room)
	}
	for _, line := range lines {
		p.add(tone, label+line)
		label = strings.Repeat(" ", len(label))
	}
}

// wrap breaks at spaces only, so that a name or a flag with a hyphen can still be copied.
func wrap(text string, width int) []string {
	lines := []string{""}
	for word := range strings.FieldsSeq(text) {
		last := &lines[len(lines)-1]
		if *last != "" && ansi.StringWidth(*last)+1+ansi.StringWidth(word) <= width {
			*last += " " + word
			continue
		}
		if *last == "" {
			lines = lines[:len(lines)-1]
		}
		lines = append(lines, strings.Split(ansi.Hardwrap(word, width, false), "\n")...)
	}
	return lines
}

// Gap adds an empty line.
func (p *Page) Gap() { p.lines = append(p.lines, "") }

// Bar adds a progress bar with a caption. A pipe gets the caption alone.
func (p *Page) Bar(tone Tone, done, total int, caption string) {
	if cells := min(30, p.Width-len(caption)-1); cells >= 5 && total > 0 {
		full := min(cells, cells*max(0, done)/total)
		caption = strings.Repeat("█", full) + strings.Repeat("░", cells-full) + " " + caption
	}
	p.Say(tone, "%s", caption)
}

// Table adds rows under a header. Where they do not fit, the widest column gives way.
func (p *Page) Table(header []string, rows []Row) {
	rows = slices.Concat([]Row{{Cells: header, Tone: Strong}}, rows)
	widths, total := make([]int, len(header)), len(gutter)*(len(header)-1)
	for i := range widths {
		for _, row := range rows {
			widths[i] = max(widths[i], ansi.StringWidth(text.Plain(row.Cells[i])), 1)
		}
		total += widths[i]
	}
	for ; p.Width > 0 && total > p.Width && slices.Max(widths) > 3; total-- {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row.Cells {
			cell = shorten(cmp.Or(text.Plain(cell), "-"), widths[i])
			line.WriteString(cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)) + gutter)
		}
		p.add(row.Tone, strings.TrimRight(line.String(), " "))
		if row.Note != "" {
			p.add(Faint, gutter+text.Plain(row.Note))
		}
	}
}

func (p *Page) add(tone Tone, line string) {
	if p.Width > 0 {
		line = ansi.Truncate(line, p.Width, "…")
	}
	if p.Colour && tone != Normal {
		line = "\x1b[" + string(tone) + "m" + line + ansi.ResetStyle
	}
	p.lines = append(p.lines, line)
}

// Len returns how many lines the page has.
func (p *Page) Len() int { return len(p.lines) }

func (p *Page) String() string {
	if len(p.lines) == 0 {
		return ""
	}
	return strings.Join(p.lines, "\n") + "\n"
}
