//go:build rocketmq

package rocketmq_test

import (
	"bytes"
	"compress/zlib"
	"context"
	"errors"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/pull"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/rocketmqtest"
)

func pullSettings(server *rocketmqtest.Server, lanes ...config.Lane) config.Config {
	settings := server.Settings()
	settings.NameServers = []string{server.NameServer()}
	return config.Config{Broker: &settings, Lanes: lanes}
}

// tryRead waits for count entries, and commits if the reader has a group.
func tryRead(t *testing.T, settings config.Config, options pull.Options, count int) (entries []broker.Entry, _ error) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	options.Follow = true
	reader, err := pull.Open(ctx, settings, options)
	if err != nil {
		return nil, err
	}
	defer func() { assert.NoError(t, reader.Close()) }()
	for entry, err := range reader.All(ctx) {
		if err != nil {
			return nil, err
		}
		if entries = append(entries, entry); len(entries) == count {
			break
		}
	}
	if options.Group != "" {
		err = reader.Commit(ctx)
	}
	return entries, err
}

func readerUnpacks(t *testing.T, server *rocketmqtest.Server) {
	var packed bytes.Buffer
	packer := zlib.NewWriter(&packed)
	_, err := packer.Write([]byte("packed"))
	require.NoError(t, errors.Join(err, packer.Close()))
	topic, settings := server.NewTopic(t), pullSettings(server)
	require.NoError(t, server.SendClassic(topic, "broken", []byte("not zlib"), rocketmqtest.Zlib))
	require.NoError(t, server.SendClassic(topic, "whole", packed.Bytes(), rocketmqtest.Zlib))
	for _, address := range server.Brokers() {
		require.NoError(t, server.SendTo(address, topic, 0, "at-"+address))
	}
	entries, err := tryRead(t, settings, pull.Options{Topic: topic}, 2+len(server.Brokers()))
	require.NoError(t, err)
	byID := map[string]broker.Entry{}
	for _, entry := range entries {
		byID[entry.ID] = entry
	}
	assert.Error(t, byID["broken"].Damage)
	assert.Equal(t, "packed", string(byID["whole"].Body))
	for i, address := range server.Brokers() {
		assert.Equal(t, broker.Queue{Source: "broker-" + strconv.Itoa(i+1)}, byID["at-"+address].Queue)
	}

	_, err = tryRead(t, settings, pull.Options{Topic: "no-topic"}, 1)
	requireRefused(t, err, "no-topic")
	_, err = tryRead(t, settings, pull.Options{Topic: topic, Group: "no-group"}, 1)
	requireRefused(t, err, "updateSubGroup")
	_, err = pull.Move(t.Context(), pullSettings(server, config.Lane{Name: "no-group", Topic: topic}), "no-group", pull.Place{Start: config.Latest}, true)
	requireRefused(t, err, "gantry setup")
}

func securedPull(t *testing.T, server *rocketmqtest.Server) {
	lane, group := config.Lane{Name: "lane", Topic: server.NewTopic(t), Group: server.NewGroup(t)}, server.NewGroup(t)
	require.NoError(t, server.SendTo(server.Brokers()[0], lane.Topic, 0, "id"))
	user := func(name string, actions []string, groups ...string) config.Config {
		resources := []string{"Topic:" + lane.Topic}
		for _, group := range groups {
			resources = append(resources, "Group:"+group)
		}
		require.NoError(t, server.CreateUser(rocketmqtest.User{AccessKey: name, SecretKey: "secret"}, actions, resources...))
		settings := pullSettings(server, lane)
		settings.Broker.AccessKey, settings.Broker.SecretKey = name, "secret"
		return settings
	}
	auditor := user("auditor", []string{"Sub", "Get"}, group, lane.Group)
	operator := user("operator", []string{"Sub", "Get", "Update"}, lane.Group, "TOOLS_CONSUMER")

	_, err := tryRead(t, operator, pull.Options{Topic: lane.Topic}, 1)
	require.ErrorIs(t, err, pull.ErrPlaintext)
	_, err = tryRead(t, operator, pull.Options{Topic: lane.Topic, Plaintext: true}, 1)
	require.NoError(t, err)
	_, err = tryRead(t, auditor, pull.Options{Topic: lane.Topic, Plaintext: true}, 1)
	requireRefused(t, err, "TOOLS_CONSUMER")
	_, err = tryRead(t, auditor, pull.Options{Topic: lane.Topic, Group: group, Plaintext: true}, 1)
	require.NoError(t, err)

	_, err = pull.Move(t.Context(), auditor, lane.Name, pull.Place{Start: config.Latest}, false)
	requireRefused(t, err, "grant Update")
	// The second time, the group has offsets.
	for _, to := range []config.Start{config.Latest, config.Earliest} {
		_, err = pull.Move(t.Context(), operator, lane.Name, pull.Place{Start: to}, false)
		require.NoError(t, err)
	}
}
