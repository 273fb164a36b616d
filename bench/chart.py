"""A bar chart of ratios, as SVG."""

import math
from dataclasses import dataclass
from html import escape

WIDTH, TOP, BAR, GAP = 560, 34, 12, 10
LETTER = 6.5  # about the width of one
COLOURS = ["#2b6cb0", "#dd8a2e", "#3b8f5a", "#8a5cb8"]


@dataclass
class Bar:
    workload: str
    series: str
    ratio: float
    least: float
    most: float


def text(x: float, y: float, words: str, anchor: str = "start", fill: str = "#222") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{fill}">{escape(words)}</text>'


def chart(title: str, bars: list[Bar]) -> str:
    """Bars grow from 1x on a logarithmic axis, and a line shows each one's range."""
    lowest = min(0, math.floor(math.log2(min(bar.least for bar in bars))))
    highest = max(1, math.ceil(math.log2(max(bar.most for bar in bars))))
    series = list(dict.fromkeys(bar.series for bar in bars))
    left = round(max(130, 16 + LETTER * max(len(bar.workload) for bar in bars)))

    def x(ratio: float) -> float:
        return left + WIDTH * (math.log2(ratio) - lowest) / (highest - lowest)

    marks, y = [], TOP
    for workload in dict.fromkeys(bar.workload for bar in bars):
        own = [bar for bar in bars if bar.workload == workload]
        marks.append(text(left - 8, y + BAR * len(own) / 2 + 4, workload, "end"))
        for bar in own:
            start, end = sorted([x(1), x(bar.ratio)])
            fill = COLOURS[series.index(bar.series)]
            marks += [
                f'<rect x="{start:.0f}" y="{y}" width="{end - start:.0f}" height="{BAR - 1}" fill="{fill}"/>',
                f'<path d="M{x(bar.least):.0f} {y + BAR / 2 - 0.5}H{x(bar.most):.0f}" stroke="#222"/>',
                text(max(end, x(bar.most)) + 5, y + BAR - 2, f"{bar.ratio:.1f}x"),
            ]
            y += BAR
        y += GAP

    frame = ['<rect width="100%" height="100%" fill="#fff"/>', text(left, 20, title)]
    for i, name in enumerate(series):
        later = sum(LETTER * (len(other) + 3) for other in series[i + 1 :])
        frame.append(text(left + WIDTH - later, 20, f"■ {name}", "end", COLOURS[i]))
    for tick in (2.0**power for power in range(lowest, highest + 1)):
        frame.append(f'<path d="M{x(tick):.0f} {TOP - 4}V{y}" stroke="#ddd"/>')
        frame.append(text(x(tick), y + 14, f"{tick:g}x", "middle"))
    size = f'width="{left + WIDTH + 50}" height="{y + 24}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([head, *frame, *marks, "</svg>", ""])
