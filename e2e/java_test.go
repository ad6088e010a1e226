//go:build rocketmq

package e2e

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry"
	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/internal/rocketmqtest"
)

// javaMessage is a message and the way in which a producer in testdata/java sends it.
type javaMessage struct {
	way string
	broker.Message
}

func TestJavaProducersReachTheWorkerByteForByte(t *testing.T) {
	s := newFirstFlavourScene(t)
	var jobs journal[gantry.Job]
	startEngine(t, s.settings(), gantry.HandlerFunc(func(_ context.Context, job *gantry.Job) error {
		jobs.add(*job)
		return nil
	}))
	small, large := awkwardBodies(t)
	// The classic producer compresses bodies from 4 KiB up, unless they are in a batch.
	for _, producer := range []struct {
		name, address string
		bodies        map[string][][]byte
	}{
		{"Grpc", s.server.Endpoint(), map[string][][]byte{"single": append(small, large...)}},
		{"Classic", s.server.NameServer(), map[string][][]byte{
			"single": small, "batched": append(small, large...), "ZLIB": large, "LZ4": large, "ZSTD": large,
		}},
	} {
		t.Run(producer.name, func(t *testing.T) {
			var messages []javaMessage
			for way, bodies := range producer.bodies {
				for i, body := range bodies {
					label := fmt.Sprint(way, i)
					messages = append(messages, javaMessage{way, broker.Message{
						Body: body, Tag: "größe-" + label, Keys: []string{label, "用户😀"},
						Properties: map[string]string{"label": label, "名前": `a "b" = 'c' \ <✓> 😀`},
					}})
				}
			}
			for i, id := range sendFromJava(t, producer.name, producer.address, s.bulk.Topic, messages) {
				sent := messages[i]
				job := jobs.await(t, "the job of "+sent.Tag, 1, func(job gantry.Job) bool { return job.ID == id })[0]
				assert.True(t, bytes.Equal(sent.Body, job.Body), "the body of %s changed", sent.Tag)
				assert.Equal(t, sent.Tag, job.Tag)
				assert.Equal(t, sent.Keys, job.Keys)
				assert.Equal(t, sent.Properties, job.Properties)
			}
		})
	}
}

// awkwardBodies are those that a wrong character set, trimming or a guess at compression would change.
func awkwardBodies(t *testing.T) (small, large [][]byte) {
	everyByte, text := make([]byte, 256), []byte("\ufeff {\"文件\": \"größe 😀\"}\r\n")
	for i := range everyByte {
		everyByte[i] = byte(i)
	}
	zip := func(data []byte) []byte {
		var zipped bytes.Buffer
		writer := gzip.NewWriter(&zipped)
		_, err := writer.Write(data)
		require.NoError(t, err)
		require.NoError(t, writer.Close())
		return zipped.Bytes()
	}
	noise := make([]byte, 300<<10)
	_, _ = rand.Read(noise) // It never fails.
	return [][]byte{{0}, everyByte, text, zip(text)}, [][]byte{bytes.Repeat(text, 10_000), zip(noise)}
}

var sentLine = regexp.MustCompile(`(?m)^sent (\w+)$`)

// sendFromJava returns the ids that the producer gave the messages.
func sendFromJava(t *testing.T, producer, address, topic string, messages []javaMessage) (ids []string) {
	t.Helper()
	var input bytes.Buffer
	for _, m := range messages {
		fields := []string{m.way, string(m.Body), m.Tag, strings.Join(m.Keys, " ")}
		for name, value := range m.Properties {
			fields = append(fields, name, value)
		}
		for i, field := range fields {
			fields[i] = base64.StdEncoding.EncodeToString([]byte(field))
		}
		input.WriteString(strings.Join(fields, " ") + "\n")
	}
	command := rocketmqtest.Java(t, "testdata/java/"+producer+".java", address, topic)
	command.Stdin = &input
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	for _, line := range sentLine.FindAllSubmatch(output, -1) {
		ids = append(ids, string(line[1]))
	}
	require.Len(t, ids, len(messages), "%s", output)
	return ids
}
