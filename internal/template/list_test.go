package template_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/internal/template"
)

// split returns the field v of each item's element, run together.
func split(t *testing.T, pick, body string, count int, byPosition bool) (string, error) {
	t.Helper()
	list, err := template.ParseOfAnswer(pick)
	require.NoError(t, err)
	field, err := template.ParseOfAnswer("{{ json.v }}")
	require.NoError(t, err)
	splitter := template.NewList(list, nil, []template.Reader{field}, byPosition)
	answer := &template.Answer{Body: io.NewSectionReader(strings.NewReader(body), 0, int64(len(body)))}
	splitter.Expect(answer)
	elements, err := splitter.Split(answer, count)
	var values strings.Builder
	for _, element := range elements {
		require.NoError(t, field.Write(&values, element))
	}
	return values.String(), err
}

func TestNoItemGetsTheElementOfAnother(t *testing.T) {
	const absent, refused = "", ""
	for _, c := range []struct{ x, y, z, want string }{
		{absent, absent, absent, "xyz"},
		{"null", "null", absent, "xyz"},
		{"0", "1", "2", "xyz"},
		{"2", "0", "1", "yzx"},
		{"3", "1", "2", "yzx"},
		{"3", absent, absent, refused},
		{"1", "0", absent, refused},
		{absent, "1", "2", refused},
		{"0", "1", "null", refused},
		{"0", "0", "1", refused},
		{"0", "1", "3", refused},
		{"2", "3", "4", refused},
		{"-1", "0", "1", refused},
		{`"2"`, `"0"`, `"1"`, refused},
		{"2.0", "0.0", "1.0", refused},
	} {
		body := `[{"v": "x", "index": ` + c.x + `}, {"v": "y", "index": ` + c.y + `}, {"v": "z", "index": ` + c.z + `}]`
		body = strings.ReplaceAll(body, `, "index": }`, "}")
		got, err := split(t, "{{ json }}", body, 3, false)
		if assert.Equal(t, c.want, got, body); c.want == refused {
			require.ErrorIs(t, err, template.ErrIndex, body)
		}
		got, err = split(t, "{{ json }}", body, 3, true)
		require.NoError(t, err)
		assert.Equal(t, "xyz", got, body)
	}
	_, err := split(t, "{{ json }}", `[{"index": 2}, {}]`, 2, false)
	require.ErrorIs(t, err, template.ErrIndex)
}

func TestAListMustFitItsBatch(t *testing.T) {
	const body = `{"n": 2, "data": [{"v": "x", "index": 1}, {"v": "y", "index": 0}]}`
	got, err := split(t, "{{ json.other ?? json.data }}", body, 2, false)
	require.NoError(t, err)
	assert.Equal(t, "yx", got)

	for pick, want := range map[string]string{"{{ json.data }}": "length is 2, and the batch's is 3", "{{ json.n }}": "not a list", "{{ json.gone }}": "not a list"} {
		_, err = split(t, pick, body, 3, false)
		require.ErrorContains(t, err, want)
	}
	_, err = split(t, "{{ json.data }}", body[:len(body)-1], 2, false)
	require.ErrorIs(t, err, template.ErrNotJSON)
}

func TestAValueOfAnotherTypeIsNotInAListOfTexts(t *testing.T) {
	for body, want := range map[string]bool{`{"code": "b"}`: true, `{"code": "c"}`: false, `{"code": 400}`: false, `{"code": {}}`: false, `{}`: false} {
		for source, want := range map[string]bool{"json.code in ['a', 'b']": want, "json.code not in ['a', 'b']": !want} {
			condition, err := template.ParseCondition(source)
			require.NoError(t, err)
			holds, err := condition.Holds(&template.Answer{Body: io.NewSectionReader(strings.NewReader(body), 0, int64(len(body)))})
			require.NoError(t, err, body)
			assert.Equal(t, want, holds, source+body)
		}
	}
}
