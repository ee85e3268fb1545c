package catalog

import (
	"cmp"
	"errors"
	"math"
	"time"

	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/fault"
)

// ErrUnknownOutcome is in the chain of the error of a commit that may have happened, or may yet. It is whole or absent.
var ErrUnknownOutcome = errors.New("it is unknown whether the change was made")

// contentionLimit is how long a commit goes on trying while other processes get there first.
const contentionLimit = time.Minute

// noFiles stands for the beginning of a change that writes no file.
const noFiles = math.MaxInt64

// transact runs attempt, which checks a change to a space against the catalog as it is and
// then makes it. It runs it again if another process has changed the same records meanwhile.
func (c *Catalog) transact(home *space, attempt func() error) error {
	if home.shared != nil {
		if err := home.shared.readyToWrite(); err != nil {
			return cannotCommit(err)
		}
	}
	c.committing.Lock()
	defer c.committing.Unlock()
	for start := time.Now(); ; {
		if err := attempt(); home.shared == nil || !errors.Is(err, errOvertaken) || time.Since(start) > contentionLimit {
			return err
		}
	}
}

func cannotCommit(err error) error {
	return fault.New(fault.Execution, "cannot commit, and nothing was done: %w", err)
}

// sameDefinition reports whether two versions of a table differ only in their rows. A new definition has its own columns.
func sameDefinition(a, b *Relation) bool {
	return len(a.Columns) == len(b.Columns) && (len(a.Columns) == 0 || &a.Columns[0] == &b.Columns[0])
}

// replace stores next and makes it visible, provided that the store still has old. Either
// may be nil. ops are applied with it. began is when its new files were begun, as from pin.
func (c *Catalog) replace(old, next *Relation, began int64, ops ...kv.Op) error {
	home := cmp.Or(old, next).home
	definition := kv.Op{Key: definitionPrefix + keyOf(cmp.Or(old, next).Name), Delete: next == nil}
	if old != nil {
		definition.Revision = old.definitionRevision
		if old.table != nil && !old.SameTable(next) {
			ops = append(ops, kv.Op{Key: rootPrefix + old.id, Revision: old.rootRevision, Delete: true})
		}
	}
	if next != nil && (!next.SameTable(old) || !sameDefinition(old, next)) {
		definition.Value = encode(definition.Key, definitionOf(next))
	}
	if next != nil && next.table != nil {
		if len(next.attachments) > 0 && home.beforeAttaching != nil {
			if err := home.beforeAttaching(); err != nil {
				return cannotCommit(err)
			}
		}
		key := rootPrefix + next.id
		ops = append(ops, kv.Op{Key: key, Revision: next.rootRevision, Value: encode(key, root{next.manifest.Chunks(), next.attachments})})
	}
	revision, err := home.swap(next, began, append(ops, definition)...)
	if err != nil || home.shared != nil {
		return err
	}
	if next != nil {
		if next.rootRevision = revision; definition.Value != nil {
			next.definitionRevision = revision
		}
	}
	c.publishSchemas(ops, revision) // First, so that nobody reads the new table by the old schema.
	c.publish(old, next)
	return nil
}

// swap applies ops, which store next if that is not nil, and words the error.
func (s *space) swap(next *Relation, began int64, ops ...kv.Op) (revision int64, err error) {
	if s.shared != nil {
		err = s.shared.commit(proposal{ops: ops, next: next, began: began})
	} else if revision, err = s.records.Swap(ops...); err != nil && !isRefusal(err) {
		err = unknownOutcome(err)
	}
	if err != nil && !errors.Is(err, ErrUnknownOutcome) {
		err = cannotCommit(err)
	}
	return revision, err
}

// isRefusal reports whether a swap has certainly changed nothing.
func isRefusal(err error) bool {
	return errors.Is(err, kv.ErrConflict) || errors.Is(err, kv.ErrTooLarge)
}

func unknownOutcome(cause error) error {
	return fault.New(fault.Execution, "cannot commit, and %w: %w", ErrUnknownOutcome, cause)
}
