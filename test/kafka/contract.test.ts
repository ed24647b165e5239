import { describeLogContract } from "../log/contract.ts";
import { openTestKafkaLog } from "../support/kafka.ts";

describeLogContract(openTestKafkaLog);
