package debezium

import "github.com/replicant-cdc/replicant/events"

// HidesAny reports whether any setting keeps values from the records' readers.
func (e *Encoder) HidesAny() bool { return e.options.Columns.hidesAny() }

// Hides reports whether a column is masked or left out, and the salt if it is hashed. Any goroutine may call it.
func (e *Encoder) Hides(t *events.Table, index int) (hidden bool, secret string) {
	name := qualified(t, t.Columns[index].Name)
	if mask := e.options.Columns.maskOf(name); mask != nil {
		return true, string(mask.Salt)
	}
	return !e.options.Columns.includes(name), ""
}

func (c *Columns) hidesAny() bool { return len(c.Masks)+len(c.Include)+len(c.Exclude) > 0 }
