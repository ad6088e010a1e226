package pdfpages

import (
	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu"
	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/model"
	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/types"
)

// pageTree walks the pages without keeping them.
type pageTree struct {
	*source
	doc      *model.Context
	seen     map[int]bool // Inner nodes; meeting one twice means a cycle or an exponential walk.
	unpacked map[int]bool // Object streams that have been charged for.
}

// count wants the declared count and the pages found to agree, since some readers go by
// the one and some by the other, and the lower of the two would lose pages unnoticed.
func (t *pageTree) count() (int, error) {
	if t.doc.Root == nil {
		return 0, errDamaged
	}
	catalog, _ := t.resolve(*t.doc.Root).(types.Dict)
	root, _ := t.resolve(catalog["Pages"]).(types.Dict)
	declared, ok := t.resolve(root["Count"]).(types.Integer)
	if !ok {
		return 0, errPageTree
	}
	found, ok := t.leaves(catalog["Pages"], 0)
	switch {
	case !ok || found != int(declared):
		return 0, errPageTree
	case found == 0:
		return 0, errNoPages
	}
	return found, nil
}

func (t *pageTree) leaves(ref types.Object, depth int) (total int, ok bool) {
	node, ok := t.resolve(ref).(types.Dict)
	if !ok || depth > maxDepth {
		return 0, false
	}
	if node["Kids"] == nil {
		switch t.resolve(node["Type"]) {
		case types.Name("Page"), nil:
			return 1, true
		case types.Name("Pages"):
			return 0, true
		}
		return 0, false
	}
	kids, ok := t.resolve(node["Kids"]).(types.Array)
	if !ok || !t.firstVisit(ref) || !t.firstVisit(node["Kids"]) {
		return 0, false
	}
	t.keep(len(kids) * entryCost)
	for _, kid := range kids {
		n, ok := t.leaves(kid, depth+1)
		if !ok {
			return 0, false
		}
		total += n
	}
	return total, true
}

func (t *pageTree) firstVisit(o types.Object) bool {
	ref, ok := o.(types.IndirectRef)
	if !ok {
		return true
	}
	number := ref.ObjectNumber.Value()
	first := !t.seen[number]
	t.seen[number] = true
	return first
}

// resolve follows a reference. It returns nil for an object that is missing or unreadable.
func (t *pageTree) resolve(o types.Object) types.Object {
	ref, ok := o.(types.IndirectRef)
	if !ok {
		return o
	}
	number := ref.ObjectNumber.Value()
	entry := t.doc.Table[number]
	if entry == nil || entry.Free || t.ctx.Err() != nil {
		return nil
	}
	o = entry.Object
	var err error
	if lazy, ok := o.(types.LazyObjectStreamObject); ok {
		o, err = t.unpack(lazy, *entry.ObjectStream)
	} else if o == nil && entry.Offset != nil {
		o, err = pdfcpu.ParseObject(t.ctx, t.doc, *entry.Offset, number, *entry.Generation)
	}
	if err != nil {
		return nil
	}
	return o
}

// unpack parses an object in an object stream. pdfcpu keeps each stream that it unpacks,
// up to 1 GiB of them, and does not tell their size, so a copy is measured first.
func (t *pageTree) unpack(lazy types.LazyObjectStreamObject, stream int) (types.Object, error) {
	if !t.unpacked[stream] {
		t.unpacked[stream] = true
		packed, _ := t.doc.Table[stream].Object.(types.ObjectStreamDict)
		if err := packed.DecodeWithLimit(maxStreamSize); err != nil {
			return nil, err
		}
		t.keep(len(packed.Content))
	}
	text, err := lazy.GetData()
	if err != nil {
		return nil, err
	}
	if t.read += int64(len(text)); t.read > readBudget || len(text) > maxObjectSize {
		t.stop(errTooCostly)
		return nil, errTooCostly
	}
	return lazy.DecodedObject(t.ctx)
}
