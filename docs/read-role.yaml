AWSTemplateFormatVersion: "2010-09-09"
Description: The role through which cdkfleet reads CloudFormation. IAM is global, so deploy it to one region of each account.

Parameters:
  TrustedRoleArn:
    Type: String
    Description: The role or user that cdkfleet runs as.
    AllowedPattern: "arn:[a-z-]+:iam::[0-9]{12}:(role|user)/.+"
  RoleName:
    Type: String
    Default: cdkfleet-read
  ExternalId:
    Type: String
    Default: ""
    Description: If set, `external_id` of each account must match.
  AllowDriftDetection:
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
    Description: For `drift --deep`. CloudFormation reads each resource as the caller, so this adds ReadOnlyAccess.

Conditions:
  HasExternalId: !Not [!Equals [!Ref ExternalId, ""]]
  Detects: !Equals [!Ref AllowDriftDetection, "true"]

Resources:
  ReadRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Ref RoleName
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { AWS: !Ref TrustedRoleArn }
            Action: sts:AssumeRole
            Condition: !If [HasExternalId, { StringEquals: { "sts:ExternalId": !Ref ExternalId } }, !Ref AWS::NoValue]
      ManagedPolicyArns: !If [Detects, [!Sub "arn:${AWS::Partition}:iam::aws:policy/ReadOnlyAccess"], !Ref AWS::NoValue]
      Policies:
        - PolicyName: read-stacks
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - cloudformation:DescribeStacks
                  - cloudformation:GetTemplate
                  - cloudformation:ListExports
                  - cloudformation:ListImports
                  - cloudformation:ListStackResources
                  # DescribeStacks needs it when it is called without a name.
                  - cloudformation:ListStacks
                Resource: "*"
              - Effect: Deny
                Action: [kms:Decrypt, s3:GetObject, s3:GetObjectVersion, dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query, dynamodb:Scan]
                Resource: "*"
