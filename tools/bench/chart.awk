# SPDX-License-Identifier: GPL-2.0
# Draws an SVG from the instruction counts of tools/bench/run, after table.awk:
# for each load, a bar for the cost of the kernel's RDS divided by ours.

BEGIN {
	WIDTH = 780
	LEFT = 190
	RIGHT = 700
	TOP = 84
	ROW = 32
	BAR = 18
	INK = "#1f2328"
	FAINT = "#59636e"
	FILL = "#2f6fb3"
}

function complain(message) {
	print "chart: " message >"/dev/stderr"
	exit 1
}

# Fills drawn[] and gain[]. Returns the largest value that has to fit.
function collect(    l, load, ours, theirs, most) {
	for (l = 1; l <= load_count; l++) {
		load = loads[l]
		if (failed("rdsx", load) || failed("intree", load))
			complain("the load '" load "' failed")
		ours = figure("rdsx", load, "ns_per_datagram")
		theirs = figure("intree", load, "ns_per_datagram")
		if (!ours || !theirs)
			continue
		if (figure("rdsx", load, "tx_frames") == "")
			complain("this is not a table of instruction counts")
		drawn[++rows] = load
		gain[load] = theirs / ours
		most = max(most, gain[load])
	}
	return most
}

function max(a, b) {
	return a > b ? a : b
}

function x_of(value) {
	return LEFT + (RIGHT - LEFT) * value / axis_end
}

function text(x, y, anchor, colour, words, style) {
	printf "<text x=\"%.1f\" y=\"%d\" text-anchor=\"%s\" fill=\"%s\"%s>%s</text>\n",
	       x, y, anchor, colour, style, words
}

function box(x, y, width, height, colour) {
	printf "<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>\n",
	       x, y, width, height, colour
}

function draw_heading() {
	text(16, 26, "start", INK, "Cost of the kernel's RDS divided by rdsx's; higher is better",
	     " font-size=\"16\" font-weight=\"bold\"")
	text(16, 46, "start", FAINT,
	     "Guest instructions for each datagram on rxe, under emulation. At 1 they cost the same.")
	text(WIDTH - 20, TOP - 8, "end", FAINT, "ratio")
}

function draw_axis(step, bottom,    value) {
	for (value = 0; value <= axis_end; value++) {
		if (value % step && value != 1)
			continue
		box(x_of(value) - 0.5, TOP, 1, bottom - TOP, value == 1 ? FAINT : "#d8dee4")
		text(x_of(value), bottom + 18, "middle", FAINT, value)
	}
}

function draw_row(load, middle) {
	text(LEFT - 10, middle + 5, "end", INK, label[load])
	box(LEFT, middle - BAR / 2, x_of(gain[load]) - LEFT, BAR, FILL)
	text(WIDTH - 20, middle + 5, "end", INK, sprintf("%.2f", gain[load]), " font-weight=\"bold\"")
}

END {
	most = collect()
	if (!rows)
		complain("no load has figures for both rdsx and in-tree RDS")
	step = int(most / 12) + 1
	axis_end = step * (int(most / step) + 1)
	bottom = TOP + rows * ROW
	height = bottom + 34

	print "<!-- SPDX-License-Identifier: GPL-2.0 -->"
	printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\"", WIDTH, height
	printf " viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" font-size=\"13\">\n", WIDTH, height
	box(0, 0, WIDTH, height, "#ffffff")
	draw_heading()
	draw_axis(step, bottom)
	for (r = 1; r <= rows; r++)
		draw_row(drawn[r], TOP + (r - 0.5) * ROW)
	print "</svg>"
}
