package survey

import "time"

// Pace bounds the load that a survey puts on MySQL. The zero value rests after each range for as long as that took,
// which suits any width of row, and slows down by itself on a busy server.
type Pace struct {
	// RowsPerSecond, if above zero, is a fixed rate in place of that.
	RowsPerSecond int
	// Unlimited never rests.
	Unlimited bool
}

// A range has at most so many rows, and about so many bytes.
const rangeRows, rangeBytes = 10_000, 8 << 20

// rowsPerRange returns the size of the next range, for rows of about that many bytes.
func (p Pace) rowsPerRange(rowSize int64) int64 {
	rows := min(rangeRows, rangeBytes/max(rowSize, 1))
	if p.RowsPerSecond > 0 { // a range then stands for at most a quarter of a second
		rows = min(rows, int64(p.RowsPerSecond)/4)
	}
	return max(rows, 1)
}

// rest returns the pause after a range.
func (p Pace) rest(rows int64, worked time.Duration) time.Duration {
	switch {
	case p.Unlimited:
		return 0
	case p.RowsPerSecond > 0:
		return max(0, time.Duration(float64(rows)/float64(p.RowsPerSecond)*float64(time.Second))-worked)
	}
	return worked
}
