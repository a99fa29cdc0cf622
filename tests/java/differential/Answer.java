package differential;

import com.fasterxml.jackson.databind.node.ObjectNode;

/** A refusal has a message, and an acceptance has metadata and says whether a file was written. */
record Answer(int status, String message, ObjectNode metadata, boolean wrote) {
    static Answer accepted(ObjectNode metadata, boolean wrote) {
        return new Answer(200, "", metadata, wrote);
    }

    static Answer refused(int status, String message) {
        return new Answer(status, message, null, false);
    }

    boolean isAccepted() {
        return status == 200;
    }

    @Override
    public String toString() {
        return isAccepted() ? (wrote ? "accepted" : "accepted, with no file")
                            : status + " " + message;
    }
}
