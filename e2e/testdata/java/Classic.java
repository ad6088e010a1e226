import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.compression.CompressionType;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageClientIDSetter;

/**
 * Sends with the classic producer, and prints the ids. Arguments: NAMESERVER TOPIC. Each line of
 * input is Base64 fields: the way to send, body, tag, keys, and the properties' names and values.
 */
public class Classic {
    public static void main(String[] args) throws Exception {
        var producer = new DefaultMQProducer("gantry-test");
        producer.setNamesrvAddr(args[0]);
        producer.setSendMsgTimeout(60_000);
        producer.setMqClientApiTimeout(60_000);
        producer.start();
        try {
            for (Message message : sendAll(producer, args[1])) {
                System.out.println("sent " + MessageClientIDSetter.getUniqID(message));
            }
        } finally {
            producer.shutdown();
        }
    }

    static List<Message> sendAll(DefaultMQProducer producer, String topic) throws Exception {
        List<Message> all = new ArrayList<>(), batch = new ArrayList<>();
        for (String line : new String(System.in.readAllBytes(), UTF_8).lines().toList()) {
            List<byte[]> fields = Arrays.stream(line.split(" ", -1)).map(Base64.getDecoder()::decode).toList();
            List<String> texts = fields.stream().map(field -> new String(field, UTF_8)).toList();
            var message = new Message(topic, texts.get(2), texts.get(3), fields.get(1));
            for (int i = 4; i < texts.size(); i += 2) {
                message.putUserProperty(texts.get(i), texts.get(i + 1));
            }
            all.add(message);
            switch (texts.get(0)) {
                case "single" -> producer.send(message);
                case "batched" -> batch.add(message);
                default -> sendCompressed(producer, message, CompressionType.of(texts.get(0)));
            }
        }
        producer.send(batch);
        return all;
    }

    static void sendCompressed(DefaultMQProducer producer, Message message, CompressionType type) throws Exception {
        producer.setCompressType(type);
        SendResult result = producer.send(message);
        var stored = producer.viewMessage(message.getTopic(), result.getOffsetMsgId());
        // The producer sets these bits only when it compresses.
        if ((stored.getSysFlag() & 0x700) != type.getCompressionFlag()) {
            throw new IllegalStateException("the body was not stored as " + type);
        }
    }
}
