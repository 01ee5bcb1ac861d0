package timeline

import (
	"fmt"
	"html"
	"strings"
	"time"
)

// The picture has a background of its own, since a page's theme need not be
// the one that the browser reports.
const style = `<style>
.page{fill:#fff} .stripe{fill:#f3f5f7} text,.done{fill:#1f2328} .note{fill:#59636e} .strong{font-weight:bold;font-size:14px}
.queued{fill:#c3c9d0} .read{fill:#3b8eea} .write{fill:#e8912d} .call{fill:#8250df} .bad{fill:#cf222e;font-weight:bold}
.flush{fill:#2da44e} .name{fill:#bf3989} .idle{fill:#8c959f} .guessed{fill-opacity:.45}
path{fill:none} .axis{stroke:#59636e} .cross{stroke:#8250df} .link,.then{stroke:#1f2328;stroke-width:1.4} .then{stroke-dasharray:2 2}
@media (prefers-color-scheme:dark){
.page{fill:#0d1117} .stripe{fill:#161c24} text,.done{fill:#e6edf3} .note{fill:#9aa4af}
.queued{fill:#4d5560} .read{fill:#2f7de1} .write{fill:#c9781c} .call{fill:#b792f5} .bad{fill:#ff7b72}
.axis{stroke:#9aa4af} .cross{stroke:#b792f5} .link,.then{stroke:#e6edf3}
}
</style>`

// IsPicture reports whether a file's first bytes are those of a picture from SVG.
func IsPicture(start string) bool {
	return strings.HasPrefix(start, "<svg ") && strings.Contains(start, "<style>\n.page{fill:#fff} .stripe{")
}

// picture is drawn from the top down.
type picture struct {
	body strings.Builder
	y    int // how far it has come
}

// SVG draws the runs one below another, on one time scale.
func SVG(title string, runs ...Run) string {
	var longest time.Duration
	for _, r := range runs {
		longest = max(longest, r.Duration())
	}
	p := &picture{y: margin / 2}
	p.line("strong", title)
	p.legend()
	for _, r := range runs {
		p.run(r, axisFor(longest))
	}
	p.y += margin / 2
	p.line("note", "Times are measured, from a run's first request. A request counts as submitted when the call that takes it begins.")
	p.line("note", "A ring's answer is dated when ringsync collects it. The kernel may have finished sooner.")
	p.line("note", "Pale bars show order, not length. A program cannot see when a link lets its write go, so that is drawn halfway.")
	p.line("note", "The gaps hold work that is not drawn, such as opening files, setting their metadata and closing the ring.")
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="12">
%[3]s
<rect class="page" width="100%%" height="100%%" rx="6"/>
%[4]s</svg>
`, width, p.y+margin, style, &p.body)
}

func (p *picture) legend() {
	const sample = 22 // the width of each mark
	const first, second, third, fourth = margin, 130, 220, 450
	explain := func(x float64, meaning string) { p.text(x+sample+6, p.y, "start", "", meaning) }

	p.y += lineHeight + 6
	p.bar("queued", first, first+sample, p.y)
	explain(first, "queued")
	p.bar("read", second, second+sample, p.y)
	explain(second, "read")
	p.bar("write", third, third+sample, p.y)
	explain(third, "write")
	p.bar(idle, fourth, fourth+sample, p.y)
	explain(fourth, "held back by a link, or done and not yet collected")

	p.y += lineHeight
	p.dot("done", first+sample/2, p.y)
	explain(first, "answered")
	p.bar("flush", second, second+sample, p.y)
	explain(second, "flush")
	p.bar("name", third, third+sample, p.y)
	explain(third, "taking the real name")
	p.link("link", fourth+sample/2, p.y-5, fourth+sample/2, p.y+5)
	explain(fourth, "a link: the kernel starts the write after its read")

	p.y += lineHeight
	p.call(first, first+sample, p.y, p.y+barHeight)
	explain(first, "system call")
	p.bar("read guessed", second, second+sample/2, p.y)
	p.bar("write guessed", second+sample/2, second+sample, p.y)
	explain(second, "the order is known, but not the times")
	p.link("then", fourth+sample/2, p.y-5, fourth+sample/2, p.y+5)
	explain(fourth, "ringsync starts the write after its read")
	p.y += lineHeight / 2
}

func (p *picture) run(r Run, scale axis) {
	p.y += margin / 2
	p.line("strong", r.title+": "+r.totals())
	for _, warning := range r.warnings() {
		p.line("bad", warning)
	}
	if len(r.requests) == 0 {
		return
	}
	first, last := r.span()
	in := panel{scale, first, p.y + margin}
	handOvers, stepLanes := r.handOvers(last), r.stepLanes()
	for lane, q := range r.requests {
		p.lane(in, lane, q, q.stages(handOvers[lane], last))
	}
	for i, l := range stepLanes {
		p.stepLane(in, len(r.requests)+i, l)
	}
	p.text(margin, in.y(callsRow), "start", "note", "the engine's system calls")
	for _, c := range r.calls {
		p.call(in.at(c.began), in.at(c.returned), in.y(callsRow), in.y(len(r.requests))-laneHeight/2)
	}
	for lane, q := range r.requests {
		switch {
		case q.linked:
			p.link("link", in.at(handOvers[q.read]), in.y(q.read), in.at(handOvers[lane]), in.y(lane))
		case q.read != noLane:
			p.link("then", in.at(r.requests[q.read].completed), in.y(q.read), in.at(q.queued), in.y(lane))
		}
	}
	bottom := in.y(len(r.requests)+len(stepLanes)) - laneHeight/2
	p.ticks(scale, bottom)
	p.y = bottom + lineHeight
}

func (p *picture) lane(in panel, lane int, q request, stages []stage) {
	y := in.y(lane)
	if !q.write {
		p.stripe(y)
	}
	if q.read != lane-1 || !q.write { // else the line above says it
		p.text(margin, y, "start", "", q.place())
	}
	p.text(verbAt, y, "start", "", q.verb())
	for _, s := range stages {
		p.bar(s.class, in.at(s.from), in.at(s.to), y)
	}
	mark, failed := "done", q.result < q.length
	if failed {
		mark = "bad"
	}
	if !q.completed.IsZero() {
		p.dot(mark, in.at(q.completed), y)
	}
	p.outcome(y, q.outcome(), failed)
}

func (p *picture) outcome(y int, words string, failed bool) {
	class := "note"
	if failed {
		class = "bad"
	}
	p.text(width-margin, y, "end", class, words)
}

func (p *picture) stripe(y int) {
	fmt.Fprintf(&p.body, `<rect class="stripe" x="%d" y="%d" width="%d" height="%d"/>`+"\n", margin/2, y-laneHeight/2, width-margin, laneHeight)
}

func (p *picture) ticks(scale axis, y int) {
	fmt.Fprintf(&p.body, `<path class="axis" d="M%d %dh%d"/>`+"\n", plotFrom, y, plotWidth)
	for d := time.Duration(0); d <= scale.length; d += scale.step {
		fmt.Fprintf(&p.body, `<path class="axis" d="M%.1f %dv4"/>`+"\n", scale.x(d), y)
		p.text(scale.x(d), y+13, "middle", "note", duration(d))
	}
}

// call draws a bar for as long as the call took, and a line down from its start.
func (p *picture) call(from, to float64, y, bottom int) {
	fmt.Fprintf(&p.body, `<path class="cross" d="M%.1f %dV%d"/>`+"\n", from, y-laneHeight/2, bottom)
	p.bar("call", from, to, y)
}

// link bows to the left, where a lane is still empty.
func (p *picture) link(class string, fromX float64, fromY int, toX float64, toY int) {
	const bow = 10
	fmt.Fprintf(&p.body, `<path class=%q d="M%.1f %dC%.1f %d %.1f %d %.1f %d"/>`+"\n", class, fromX, fromY, fromX-bow, fromY+2, fromX-bow, toY, toX, toY)
}

func (p *picture) bar(class string, from, to float64, y int) {
	height := barHeight
	if class == idle {
		height = 2
	}
	fmt.Fprintf(&p.body, `<rect class=%q x="%.1f" y="%d" width="%.1f" height="%d"/>`+"\n", class, from, y-height/2, max(to-from, 1), height)
}

func (p *picture) dot(class string, x float64, y int) {
	fmt.Fprintf(&p.body, `<circle class=%q cx="%.1f" cy="%d" r="2.5"/>`+"\n", class, x, y)
}

// line adds a line of text below all that is drawn.
func (p *picture) line(class, content string) {
	p.y += lineHeight
	p.text(margin, p.y, "start", class, content)
}

// text has its middle at y.
func (p *picture) text(x float64, y int, anchor, class, content string) {
	fmt.Fprintf(&p.body, `<text x="%.1f" y="%d" text-anchor=%q class=%q>%s</text>`+"\n", x, y+4, anchor, class, html.EscapeString(content))
}
