import org.apache.http.client.methods.HttpPost;
import org.apache.http.entity.StringEntity;
import org.apache.http.impl.client.HttpClients;

/** One write, repeated once after a failure. Apache's default client uses no proxy. */
public class Agent {
    static void write() throws java.io.IOException {
        var request = new HttpPost("https://api.shop.test/notes");
        request.setEntity(new StringEntity("text=a"));
        HttpClients.custom().disableAutomaticRetries().build().execute(request).close();
    }

    public static void main(String[] arguments) throws Exception {
        try {
            write();
        } catch (java.io.IOException failure) {
            write();
        }
    }
}
