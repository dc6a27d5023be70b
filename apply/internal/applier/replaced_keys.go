package applier

import (
	"bytes"
	"context"
	"fmt"
	"sync"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/dml"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/core/mailbox"
)

// What a U+FFFD in the target stands for in the source. These words are stored.
const (
	forNUL    = "NUL"
	forItself = "U+FFFD"
)

// replacedKeys makes sure that U+FFFD stands for one character throughout a key column: for NUL, or for itself. Otherwise two rows of
// the source could be one in the target. It works under every target.nul, since that may be changed. Such keys are rare, so
// it reads nothing until it meets one. It is safe for concurrent use.
type replacedKeys struct {
	store   store.Spellings
	tableID string
	to      *dml.Table
	feed    feed
	// places are the positions in the key of the columns that are text in the target.
	places []int

	mu sync.Mutex
	// saved has each meaning that has been met, and whether it is stored.
	saved map[meaning]bool
}

// meaning is what U+FFFD stands for at one place of the key.
type meaning struct {
	place     int
	standsFor string
}

// newReplacedKeys returns nil if the key has no text.
func newReplacedKeys(in store.Spellings, tableID string, to *dml.Table, from feed) *replacedKeys {
	var places []int
	for place, i := range to.Source.Key {
		if from := to.Source.Columns[i].Type; (from.IsText() || from.IsBinary()) && to.Codecs[i].Target.Type.Kind.IsAnyText() {
			places = append(places, place)
		}
	}
	if places == nil {
		return nil
	}
	return &replacedKeys{store: in, tableID: tableID, to: to, feed: from, places: places, saved: map[meaning]bool{}}
}

// note takes an image before and after its conversion. Both may be nil.
func (k *replacedKeys) note(original, converted []events.Value) {
	if converted == nil {
		return
	}
	for _, place := range k.places {
		i := k.to.Source.Key[place]
		all := bytes.Count(converted[i].Bytes(), mapping.Replacement)
		if all == 0 {
			continue
		}
		own := bytes.Count(original[i].Bytes(), mapping.Replacement)
		if own > 0 {
			k.meet(meaning{place, forItself})
		}
		if all > own {
			k.meet(meaning{place, forNUL})
		}
	}
}

func (k *replacedKeys) meet(m meaning) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if _, met := k.saved[m]; !met {
		k.saved[m] = false
	}
}

// save stores the meanings before the rows that showed them are written. It fails if a column has had the other one.
func (k *replacedKeys) save(ctx context.Context) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	for m, saved := range k.saved {
		if saved {
			continue
		}
		holds, err := k.store.Hold(ctx, k.tableID, fmt.Sprintf("%d-nul", m.place), m.standsFor)
		if err != nil {
			return err
		}
		if !holds {
			return k.refuse(m)
		}
		k.saved[m] = true
	}
	return nil
}

// refuse explains a meaning that differs from the stored one. A receiver cannot reload, so it has another mend.
func (k *replacedKeys) refuse(m meaning) error {
	source := k.to.Source
	i := source.Key[m.place]
	mend := "rid the column of either character in MySQL, and run: " + mailbox.ReloadCommand([]events.TableName{source.TableName}) + " --skip-changes"
	if k.feed != fromMySQL {
		mend = "make the column bytea (" + mapping.AdviseBytes(k.to.Codecs[i], m.standsFor != forNUL) + `), and say "text" for it in receive.encodings`
	}
	return fmt.Errorf("key column %q of %s has had both NUL and U+FFFD, and replacing the one with the other could make two rows one: %s",
		source.Columns[i].Name, source.TableName, mend)
}

// forget is for a table whose stored spellings have been removed.
func (k *replacedKeys) forget() {
	k.mu.Lock()
	defer k.mu.Unlock()
	clear(k.saved)
}
